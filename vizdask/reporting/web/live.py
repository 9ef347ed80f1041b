"""The vizdask page of the dashboard: a static page that polls the run's state."""

import asyncio
import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tornado import web

from vizdask.clusters.dask.dashboard_auth import Route
from vizdask.reporting.run_state import RunState
from vizdask.reporting.snapshot import snapshot
from vizdask.reporting.web.held_replies import HeldReplies
from vizdask.reporting.web.pages import render_page
from vizdask.reporting.web.posters import latest_frame, small_jpeg
from vizdask.store.paths import OutputFolder

_MOST_LAST_PICTURES = 24


class LivePage:
    def __init__(self, run_state: RunState, output: OutputFolder) -> None:
        self.run_state, self._output, self.waiting = run_state, output, HeldReplies()
        # One thread, so that a page of hundreds of pictures cannot crowd a login node.
        self.decoder = ThreadPoolExecutor(1)

    def routes(self) -> list[Route]:
        handlers = {"": _Page, "/state": _State, "/frame": _Frame, "/end": _End}
        return [(f"/vizdask{path}", handler, {"page": self}) for path, handler in handlers.items()]

    def picture(self, name: str) -> bytes | None:
        """Only a render of the plan has one, so no request can name a file."""
        if not (render := self.run_state.renders.get(name)):
            return None
        if render.plot:
            return small_jpeg(self._output.root / render.plot)
        view, variable = render.planned["view"], render.planned["variable"]
        has_pngs, since = "png" in render.planned.get("formats", ()), self.run_state.start["time"]
        return latest_frame(self._output, view, variable, has_pngs, since)

    def close(self, has_report: bool) -> None:
        """Tells the open pages how the run ended. They can ask for nothing after this."""
        if self.waiting:
            last = snapshot(self.run_state, time.time(), is_live=False)
            has_report = has_report and bool(self.run_state.end) and self._output.report.exists()
            last["report"] = str(self._output.report) if has_report else None
            last["pictures"] = self._last_pictures(last["renders"])
            self.waiting.answer(json.dumps(last).encode())
        self.decoder.shutdown(wait=False)

    def _last_pictures(self, renders: list[dict[str, Any]]) -> dict[str, str]:
        drawn = sorted((r for r in renders if r["has_picture"]), key=lambda r: -r["drawn_at"])
        names = [f"{r['view']}/{r['variable']}" for r in drawn[:_MOST_LAST_PICTURES]]
        pictures = ((name, self.picture(name)) for name in names)
        return {name: base64.b64encode(jpeg).decode() for name, jpeg in pictures if jpeg}


class _Handler(web.RequestHandler):
    def initialize(self, page: LivePage) -> None:
        self.page = page
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Cache-Control", "no-store")  # the next run may have the same address

    def is_for_this_run(self) -> bool:
        """A tab of an earlier run on this port may ask too."""
        return bool(self.get_query_argument("run", None) == self.page.run_state.start["run"])


class _Page(_Handler):
    def get(self) -> None:
        self.write(render_page("live.html"))


class _State(_Handler):
    def get(self) -> None:
        self.set_header("Content-Type", "application/json")
        self.write(json.dumps(snapshot(self.page.run_state, time.time(), is_live=True)))


class _End(_Handler):
    def get(self) -> None:
        if self.is_for_this_run():
            self.page.waiting.hold(self)
        else:
            self.set_status(204)


class _Frame(_Handler):
    async def get(self) -> None:
        page, name = self.page, self.get_query_argument("name", "", strip=False)
        loop = asyncio.get_running_loop()
        if self.is_for_this_run() and (
            picture := await loop.run_in_executor(page.decoder, page.picture, name)
        ):
            self.set_header("Content-Type", "image/jpeg")
            self.write(picture)
        else:
            self.set_status(204)
