"""The vizdask page of the dashboard: a static page that polls the run's state."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

from tornado import web

from vizdask.clusters.dask.dashboard_auth import Route
from vizdask.reporting.run_state import RunState
from vizdask.reporting.snapshot import snapshot
from vizdask.reporting.web.pages import render_page
from vizdask.reporting.web.posters import latest_frame
from vizdask.store.paths import OutputFolder


def live_routes(run_state: RunState, output: OutputFolder) -> list[Route]:
    # One thread, so that a page of hundreds of pictures cannot crowd a login node.
    shared = {"run_state": run_state, "output": output, "decoder": ThreadPoolExecutor(1)}
    return [
        ("/vizdask", _Page, shared),
        ("/vizdask/state", _State, shared),
        (r"/vizdask/frame/(\d{1,9})", _Frame, shared),
    ]


class _Handler(web.RequestHandler):
    def initialize(
        self, run_state: RunState, output: OutputFolder, decoder: ThreadPoolExecutor
    ) -> None:
        self.run_state, self.output, self.decoder = run_state, output, decoder
        self.set_header("X-Content-Type-Options", "nosniff")


class _Page(_Handler):
    def get(self) -> None:
        self.write(render_page("live.html"))


class _State(_Handler):
    def get(self) -> None:
        self.set_header("Content-Type", "application/json")
        self.set_header("Cache-Control", "no-store")
        self.write(json.dumps(snapshot(self.run_state, time.time(), is_live=True)))


class _Frame(_Handler):
    async def get(self, number: str) -> None:
        """A render is named by its place in the plan, so no request can name a file."""
        renders = self.run_state.plan["renders"]
        if int(number) >= len(renders):
            raise web.HTTPError(404)
        names = renders[int(number)]["view"], renders[int(number)]["variable"]
        loop = asyncio.get_running_loop()
        if picture := await loop.run_in_executor(self.decoder, latest_frame, self.output, *names):
            self.set_header("Content-Type", "image/jpeg")
            self.set_header("Cache-Control", "private, max-age=3600")
            self.write(picture)
        else:
            self.set_status(204)
