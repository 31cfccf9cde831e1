"""All that pinnsmith uses of optuna-dashboard's insides: its routes, its JSON and its compiled script.

It has no plug-ins, so the script is edited as it is served. tests/dashboards/test_upstream.py fails when a release
changes any of this.
"""

import gzip
import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import bottle
import optuna_dashboard
from optuna_dashboard._serializer import serialize_frozen_trial

from dashboards.views import Views

FOLDER = Path(optuna_dashboard.__file__).parent
SCRIPT = "/static/bundle.js"
_PRELUDE = Path(__file__).with_name("prelude.js")
EDITS = {
    "a refusal gives its reason": (r"(`Failed to (?:delete|rename|create a) study \([^`]*\))`", r"\1: ${e.message}`"),
    "a rename is called one": (r"(\.renameStudy\(\w+,\w+\)\.then[^`]*`Success to )delete", r"\1rename"),
    "a rename keeps the id": (r"Please note that the study_id will be changed[^\"]*", ""),
    "a name counts at once": (
        r'delay:500(,textFieldProps:\{[^}]*\}[^}]*label:"Study name")',
        r"delay:0\1",
    ),
    "a note shows our part": (r'\{body:(\w+)\.body\|\|""\}', r'{body:[\1.body,\1.ours].join("\\n\\n")}'),
    "and keeps it when saved": (r"(\{version:\w+\.version\+1,)(body:)", r"\1ours:i.ours,\2"),
    "a refused note throws nothing": (r"(window\.onbeforeunload=null,\w+\(\)\}\))(\.finally)", r"\1.catch(()=>{})\2"),
    "best values are named; a remade study reloads": (
        r"=(\w+)\.best_trials\.map\(e=>this\.convertTrialResponse\(e\)\);",
        r"=\1.best_trials.map(e=>({...this.convertTrialResponse(e),values:e.captions}));notice(e,\1);",
    ),
    "the open study's facts are shown": (
        r"=(\(null==\w+\?void 0:\w+\.user_attrs\))\|\|(\(null==\w+\?void 0:\w+\.user_attrs\))",
        r"=\2||\1",
    ),
    "and fit on one page": (r'("Study User Attributes"\}\),\(0,\w+\.jsx\)\(\w+,\{)', r"\1initialRowsPerPage:50,"),
    "pruned trials are marked": (
        r"(y:(\w+)\.map\([^`]*`[^`]* of \$\{\w+\.study_name\}`,marker:\{size:\w+)\}",
        r"\1,...prunedMarks(\2)}",
    ),
    "and the mark is explained": (r'(title:)("number"===\w+\?"Trial":"Time")', r"\1(\2)+prunedKey(e)"),
    "axes name the value": (r'title:("Objective Value")', r"title:valueName(\1)"),
    "a trial's page names it": (r'\["value",("Value"),', r'["value",valueName(\1),'),
    "importances follow our table": (
        r"(\(\{numCompletedTrials:)\w+(,studyId:\w+\}\),\w+=\w+\(\),\w+=\w+\(\w+\.palette\.mode\);return)",
        r"\1t?.note.ours\2",
    ),
    "importances are named": (
        r'xaxis:\{title:"Hyperparameter Importance"\}',
        'xaxis:{title:"Main effect: share of the variance (fANOVA)",tickformat:".0%"}',
    ),
    "importances are in percent": (
        r'String\(e\.toFixed\(2\)\)\),textposition:"outside"',
        '(100*e).toFixed(1)+"%"),cliponaxis:!1,textposition:"outside"',
    ),
}


def extended_app(views: Views) -> bottle.Bottle:
    app: Any = optuna_dashboard.wsgi(views.cached, views.artifacts)
    wrappers: dict[str, Callable[..., Any]] = {
        "dashboard": _page,
        "list_studies": partial(_study_list, views),
        "get_study_detail": partial(_study_detail, views),
        "get_param_importances": partial(_importances, views),
        "create_study": partial(_create, views),
        "rename_study": partial(_rename, views),
    }
    routes = {route.callback.__name__: route for route in app.routes}
    for name, wrapper in wrappers.items():
        routes[name].plugins.append(partial(partial, wrapper))
    app.add_hook("after_request", _never_empty)
    app.get("/script/<digest>.js")(_script)
    return app


def refusal(reason: str, status: int = 403) -> bottle.HTTPResponse:
    """In the form that the dashboard shows to its user."""
    return bottle.HTTPResponse(bottle.json_dumps({"reason": reason}), status, content_type="application/json")


def study_in(path: str) -> int | None:
    """The id of the study that a request is about."""
    found = re.match(r"/(?:api/studies|api/artifacts|artifacts|csv|report|pictures)/([0-9]{1,9})(?![^/])", path)
    return int(found[1]) if found else None


@cache
def _edited_script() -> bytes:
    script = (FOLDER / "public" / "bundle.js").read_text(encoding="utf-8")
    for pattern, replacement in EDITS.values():
        script = re.sub(pattern, replacement, script)
    return gzip.compress((_PRELUDE.read_text(encoding="utf-8") + script).encode(), compresslevel=1, mtime=0)


def _script(digest: str) -> bottle.HTTPResponse:
    headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=31536000, immutable"}
    return bottle.HTTPResponse(_edited_script(), headers=headers, content_type="text/javascript; charset=utf-8")


def _page(view: Callable[..., Any]) -> bottle.HTTPResponse:
    """The script's address changes with its content, so that no browser keeps another release's."""
    original = view()
    if original.body:
        original.body.close()
    address = f"/script/{hashlib.sha256(_edited_script()).hexdigest()[:16]}.js"
    page = (FOLDER / "index.html").read_text(encoding="utf-8").replace(SCRIPT, address)
    return bottle.HTTPResponse(page, content_security_policy=original.headers["Content-Security-Policy"])


def _never_empty() -> None:
    """The script reads every answer as JSON, and so takes "204 No Content" for a failure."""
    if bottle.response.status_code == 204:
        bottle.response.status = 200


def _study_list(views: Views, view: Callable[..., Any]) -> Any:
    answer = view()
    for study in answer["study_summaries"] if bottle.response.status_code == 200 else []:
        study["user_attrs"] = _without(views.study_records, study["user_attrs"])
    return answer


def _study_detail(views: Views, view: Callable[..., Any], study_id: int) -> Any:
    detail = view(study_id=study_id)
    if bottle.response.status_code != 200:
        return detail
    study = views.study(study_id)
    if study.winner is not None:
        detail["best_trials"] = [
            serialize_frozen_trial(study_id, study.winner, views.cached.get_study_system_attrs(study_id))
        ]
    facts = [{"key": key, "value": value} for key, value in study.facts]
    detail["user_attrs"] = facts + _without(views.study_records, detail["user_attrs"])
    detail["union_user_attrs"] = _without(study.trial_records, detail["union_user_attrs"])
    detail["note"]["ours"] = study.note
    detail |= {"objective_names": study.value_names, "began": views.began(study_id)}
    for trial in detail["best_trials"]:
        trial["captions"] = study.captions([float(value) for value in trial["values"]]) if "values" in trial else None
    for trial in detail["trials"]:
        trial["user_attrs"] = _without(study.trial_records, trial["user_attrs"])
        files = [artifact["filename"] for artifact in trial["artifacts"]]
        trial["note"]["ours"] = views.trial_note(study_id, trial["trial_id"], files)
    return detail


def _without(keys: tuple[str, ...], attributes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [attribute for attribute in attributes if attribute["key"] not in keys]


def _importances(views: Views, _: Callable[..., Any], study_id: int) -> dict[str, Any]:
    bars = [[{"name": name, "importance": share} for name, share in each] for each in views.importances(study_id)]
    return {"param_importances": bars}


def _create(views: Views, view: Callable[..., Any]) -> Any:
    _new_name(views)
    return view()


def _rename(views: Views, _: Callable[..., Any], study_id: int) -> dict[str, Any]:
    """The dashboard's own copies the trials to a new study, and leaves the names of the objectives behind."""
    name = _new_name(views)
    views.rename(study_id, name)
    directions = [direction.name.lower() for direction in views.cached.get_study_directions(study_id)]
    return {"study_id": study_id, "study_name": name, "directions": directions, "user_attrs": []}


def _new_name(views: Views) -> str:
    body = bottle.request.json
    name = body.get("study_name") if isinstance(body, dict) else None
    if fault := views.fault_of_name(name if isinstance(name, str) else ""):
        raise refusal(fault, 400)
    return str(name)
