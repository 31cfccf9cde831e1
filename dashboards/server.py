"""optuna-dashboard, made safe to leave running, with our own pages beside it."""

import ipaddress
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import urlsplit
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import bottle
from sqlalchemy.exc import OperationalError

from dashboards.upstream import extended_app, refusal, study_in
from dashboards.views import Views

NOTE_DPI = 90


@dataclass(frozen=True)
class Access:
    """A web page elsewhere can point its own name at this machine, or post a form here."""

    host: str = "127.0.0.1"
    """The address that is listened on."""
    names: tuple[str, ...] = ()
    """Further names to answer to, such as a proxy's."""
    writable: bool = False

    def check(self) -> None:
        request = bottle.request
        host, origin = request.get_header("Host", "localhost"), request.get_header("Origin", "")
        if not self._answers_to(name := host_name(host)):
            how = f"--allow-host {name} or PINNSMITH_ALLOW_HOST={name}"
            raise refusal(f"Open this dashboard as localhost. If that name is yours, start it with {how}.")
        if request.method not in ("GET", "HEAD"):
            if not self.writable:
                raise refusal("This dashboard is read-only. Start it with --writable to change studies.")
            if origin and origin.partition("://")[2] != host and host_name(origin) not in self.names:
                raise refusal("Changes are taken only from the dashboard's own pages.")

    def _answers_to(self, name: str) -> bool:
        if _is_loopback(name) or name in (self.host.lower(), *self.names):
            return True
        # Nobody can point a numeric address elsewhere.
        return not _is_loopback(self.host) and _address(name) is not None


def host_name(text: str) -> str:
    """Of a URL or of HOST:PORT. Empty where it has none."""
    with suppress(ValueError):
        return urlsplit(text if "://" in text else f"//{text}").hostname or ""
    return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(name)
    return None


def _is_loopback(name: str) -> bool:
    return address.is_loopback if (address := _address(name)) else name.lower() == "localhost"


class Dashboard:
    """A WSGI application. Trials are cached at several levels, so it starts afresh when a study has been replaced."""

    def __init__(self, make_views: Callable[[], Views], access: Access) -> None:
        self._make_views, self._access, self._lock = make_views, access, threading.Lock()
        self._renew()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if (study := study_in(environ["PATH_INFO"])) is not None:
            with self._lock, suppress(OperationalError):  # the request meets the same fault, and reports it
                while self._views.is_stale(study):
                    self._renew()
        return self._app(environ, start_response)

    def _renew(self) -> None:
        self._views = self._make_views()
        self._app = _app(self._views, self._access)


def _app(views: Views, access: Access) -> bottle.Bottle:
    app: Any = extended_app(views)
    app.add_hook("before_request", access.check)
    app.install(_absent_is_404)
    app.get("/report/<study:int>")(views.study_page)

    @app.get("/pictures/<study:int>/<trial:int>/<name>.png")
    def picture(study: int, trial: int, name: str) -> bottle.HTTPResponse:
        if (found := views.trial_picture(study, trial, name)) is None:
            raise bottle.HTTPError(404, "No such picture.")
        return bottle.HTTPResponse(found.export(dpi=NOTE_DPI), content_type="image/png")

    return app


def _absent_is_404(view: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(**arguments: Any) -> Any:
        try:
            return view(**arguments)
        except KeyError:
            raise refusal("This study or trial does not exist.", 404) from None

    return guarded


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """Open pages poll every few seconds."""


def listen(app: Dashboard, host: str, port: int) -> WSGIServer:
    return make_server(host, port, app, _Server, _QuietHandler)
