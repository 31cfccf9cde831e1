"""optuna-dashboard, made safe to leave running, with our own notes and pictures on its pages."""

import contextlib
import ipaddress
import json
import re
from collections.abc import Callable
from socketserver import ThreadingMixIn
from typing import Any, Protocol
from urllib.parse import urlsplit
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import bottle
import optuna_dashboard
from optuna.storages import BaseStorage

from dashboards.picture import Picture

NOTE_DPI = 90
"""The dashboard does not scale a note's pictures to fit."""
_OUR_PART = "\n\n[//]: # (What follows is drawn from the study, and edits to it are not kept.)\n\n"


class Views(Protocol):
    """What we add. All of it is made on request, and none of it is stored."""

    def study_note(self, study: int) -> str: ...
    def study_page(self, study: int) -> str: ...
    def trial_pictures(self, artifacts: list[str]) -> list[str]: ...
    def trial_picture(self, study: int, trial: int, name: str) -> Picture | None: ...


def dashboard_app(storage: BaseStorage, artifacts: Any, views: Views, writable: bool, local: bool) -> bottle.Bottle:
    app: Any = optuna_dashboard.wsgi(storage, artifacts)

    @app.hook("before_request")
    def guard() -> None:
        request = bottle.request
        # A web page elsewhere can point its own name at 127.0.0.1, or post a form here.
        if local and not is_loopback(re.sub(r":\d+$|[][]", "", request.get_header("Host", "localhost"))):
            raise _refusal("Open this dashboard as localhost, or start it with --host.")
        if request.method not in ("GET", "HEAD"):
            if not writable:
                raise _refusal("This dashboard is read-only. Start it with --writable to change studies.")
            if urlsplit(request.get_header("Origin", "")).netloc not in ("", request.get_header("Host")):
                raise _refusal("Changes are taken only from the dashboard's own pages.")

    @app.get("/report/<study:int>")
    def report(study: int) -> str:
        if all(each._study_id != study for each in storage.get_all_studies()):
            raise bottle.HTTPError(404, "No such study.")
        return views.study_page(study)

    @app.get("/pictures/<study:int>/<trial:int>/<name>.png")
    def picture(study: int, trial: int, name: str) -> bottle.HTTPResponse:
        if (found := views.trial_picture(study, trial, name)) is None:
            raise bottle.HTTPError(404, "No such picture.")
        return bottle.HTTPResponse(found.export(dpi=NOTE_DPI), content_type="image/png")

    (detail,) = (route for route in app.routes if route.callback.__name__ == "get_study_detail")
    detail.plugins.append(lambda view: _with_notes(view, views))
    return app


def _refusal(reason: str) -> bottle.HTTPResponse:
    """In the form that the dashboard shows to its user."""
    return bottle.HTTPResponse(json.dumps({"reason": reason}), 403, content_type="application/json")


def _with_notes(view: Callable[..., Any], views: Views) -> Callable[..., Any]:
    def add(note: dict[str, Any], ours: str) -> None:
        if ours:
            note["body"] = note["body"].partition(_OUR_PART)[0] + _OUR_PART + ours

    def annotated(study_id: int) -> Any:
        detail = view(study_id=study_id)
        if bottle.response.status_code == 200:
            add(detail["note"], f"[Full report, with figures](/report/{study_id})\n\n{views.study_note(study_id)}")
            for trial in detail["trials"] + detail["best_trials"]:
                names = views.trial_pictures([artifact["filename"] for artifact in trial["artifacts"]])
                folder = f"/pictures/{study_id}/{trial['trial_id']}"
                add(trial["note"], "\n\n".join(f"![{name}]({folder}/{name}.png)" for name in names))
        return detail

    return annotated


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """Open pages poll every few seconds."""


def listen(app: bottle.Bottle, host: str, port: int) -> WSGIServer:
    return make_server(host, port, app, _Server, _QuietHandler)
