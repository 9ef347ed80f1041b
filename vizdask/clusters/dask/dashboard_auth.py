"""A login node's loopback is open to all its users, so every route of the scheduler's HTTP
server, Dask's own included, wants the run's token.
"""

import hmac
import secrets
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from distributed import Scheduler
from tornado import httputil, routing, web

from vizdask._util.files import fingerprint
from vizdask.clusters.dask.internals import TaskCounts, add_dask_pages, route_requests_through

Route = tuple[str, type[web.RequestHandler], dict[str, Any]]


class DashboardAuth(routing.Router):
    """Create it before the event loop next runs, so that no request gets past."""

    def __init__(self, scheduler: Scheduler, routes: Sequence[Route], page: str | None) -> None:
        """`page` is the one among the `routes` that gets an entry in Dask's menu."""
        self.token = secrets.token_hex(24)
        self.task_counts: TaskCounts | None = None  # for Dask's pages, in place of its own
        self._scheduler, self._page, self._has_pages = scheduler, page, False
        # Browsers share cookies among a host's ports, so each run needs a name of its own.
        self._cookie = f"vizdask-{fingerprint(self.token)[:8]}"
        self._refusal = web.Application([(".*", _Refusal)], log_function=lambda handler: None)
        scheduler.http_application.add_handlers(".*", list(routes))
        route_requests_through(scheduler, self)

    def find_handler(
        self, request: httputil.HTTPServerRequest, **options: Any
    ) -> httputil.HTTPMessageDelegate | None:
        if not self._admits(request):
            return self._refusal.find_handler(request, **options)
        request.uri = request.path  # or the token would go into Dask's log
        if not self._has_pages:
            self._has_pages = True
            self._add_pages()
        return self._scheduler.http_application.find_handler(request, **options)  # type: ignore[no-any-return]

    def _admits(self, request: httputil.HTTPServerRequest) -> bool:
        offered = [value.decode("latin-1") for value in request.query_arguments.get("token", ())]
        offered.append(request.headers.get("Authorization", "").rpartition(" ")[2])
        origin = request.headers.get("Origin")
        # A page on another port of this host would be sent with our cookie too.
        if self._cookie in request.cookies and (not origin or urlsplit(origin)[1] == request.host):
            offered.append(request.cookies[self._cookie].value)
        return any(hmac.compare_digest(text.encode(), self.token.encode()) for text in offered)

    def _add_pages(self) -> None:
        """On the first visit, since Bokeh takes most of a second to import."""
        for application in add_dask_pages(self._scheduler, self._page, self.task_counts):
            application.add_transform(_with_cookie(f"{self._cookie}={self.token}"))


class _Refusal(web.RequestHandler):
    def prepare(self) -> None:
        self.set_status(403)
        self.set_header("Content-Type", "text/plain")
        self.finish("This needs the run's token. 'vizdask status' shows its owner the address.\n")


def _with_cookie(cookie: str) -> type[web.OutputTransform]:
    class WithCookie(web.OutputTransform):
        def transform_first_chunk(
            self, status_code: int, headers: httputil.HTTPHeaders, chunk: bytes, finishing: bool
        ) -> tuple[int, httputil.HTTPHeaders, bytes]:
            headers.add("Set-Cookie", f"{cookie}; Path=/; HttpOnly; SameSite=Strict")
            headers["Referrer-Policy"] = "no-referrer"
            return status_code, headers, chunk

    return WithCookie
