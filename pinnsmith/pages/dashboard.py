"""What pinnsmith adds to optuna-dashboard's pages, drawn from what the trials store."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from urllib.parse import quote

import optuna
from matplotlib.figure import Figure
from optuna.storages import RDBStorage

from dashboards.page import Page
from dashboards.picture import WIDTH, Picture
from dashboards.table import Table
from dashboards.views import StudyView
from solvers.errors import InputError
from study.identity import LONGEST_NAME
from study.report.live import LiveSummaries
from study.report.page import study_page
from study.report.plots import trial_training
from study.report.summary import Goal, Summary, objective_of
from study.report.tables import front, importances, overview, pairs
from study.store import records
from study.store.artifacts import TableStore, read_artifact
from study.store.upkeep import Stamp, rename_study, stamp_of

_FIELDS = ["solution", "residual"]


class StudyViews:
    study_records: tuple[str, ...] = (records.SETTINGS, records.CODE, records.CONFIRMATION)

    def __init__(self, storage: RDBStorage) -> None:
        self.storage, self.artifacts = storage, TableStore(storage)
        self.cached = optuna.storages.get_storage(storage)  # reads a finished trial only once
        self.summaries = LiveSummaries(self.cached)
        self._fields = lru_cache(8)(_field_pictures)
        self._stamps: dict[int, Stamp | None] = {}

    def study(self, study: int) -> StudyView:
        loaded = optuna.Study(self.cached.get_study_name_from_id(study), self.cached)
        try:
            goals = [objective_of(loaded, index) for index in range(len(loaded.directions))]
            summaries = self.summaries.of(study)
        except InputError as error:
            note, facts = Table("No report", (), [], [str(error)]).markdown(), [("no report", str(error))]
            return StudyView(loaded.metric_names or [], lambda values: list(map(str, values)), note, facts)
        names = [_name(goal, goals) for goal in goals]
        view = StudyView(
            value_names=[f"log10 {name}" if goal.settings else name for goal, name in zip(goals, names, strict=True)],
            captions=lambda values: [f"{names[i]} = {goals[i].score(value):.4g}" for i, value in enumerate(values)],
            note="The report is being computed. Reload this page in a few seconds.",
            trial_records=(records.CURVE,) if goals[0].settings else (),
        )
        if summaries is None:
            return view
        tables = [make(summary) for summary in summaries for make in (overview, importances, pairs)]
        tables.insert(1, front(summaries[0]))
        parts = [table.markdown() for table in tables if table.rows or table.notes]
        note = "\n\n".join([f"[Full report, with figures](/report/{study})", *parts])
        winner = summaries[0].leaders[0] if len(summaries) == 1 and summaries[0].reruns else None
        return replace(view, note=note, facts=_facts(summaries), winner=winner)

    def importances(self, study: int) -> list[list[tuple[str, float]]]:
        with suppress(InputError):
            summaries = self.summaries.of(study) or self.summaries.of(study, fresh=True) or []
            return [[(each.name, each.main.importance) for each in one.analysis.importances] for one in summaries]
        return []

    def study_page(self, study: int) -> str:
        pages = [study_page(summary, self.storage) for summary in self.summaries.of(study, fresh=True) or []]
        return Page(pages[0].title, [block for page in pages for block in page.blocks]).html()

    def trial_note(self, study: int, trial: int, artifacts: list[str]) -> str:
        """In a study of several problems, each has its own files, and so its own pictures."""
        parts = []
        for prefix in sorted(name.removesuffix(records.MODEL) for name in artifacts if name.endswith(records.MODEL)):
            parts += [Table(prefix.removesuffix("."), (), []).markdown()] if prefix else []
            kinds = ["training", *_FIELDS] if not prefix and records.HISTORY in artifacts else _FIELDS
            parts += [f"![{kind}](/pictures/{study}/{trial}/{quote(prefix)}{kind}.png)" for kind in kinds]
        return "\n\n".join(parts)

    def trial_picture(self, study: int, trial: int, name: str) -> Picture | None:
        frozen, study_name = self.storage.get_trial(trial), self.storage.get_study_name_from_id(study)
        if name == "training":
            return trial_training(self.storage, frozen, objective_of(optuna.Study(study_name, self.storage), 0).name)
        problem, _, kind = name.rpartition(".")
        model = kind in _FIELDS and read_artifact(self.storage, frozen, records.filename(records.MODEL, problem))
        return Picture(kind, "", partial(self._draw_field, model, kind)) if model else None

    def _draw_field(self, model: bytes, kind: str) -> Figure:
        """Or the reason why not, such as a network of the user's own, whose code is never run here."""
        try:
            return self._fields(model)[kind].draw()
        except InputError as error:
            figure = Figure((WIDTH, 0.6))
            figure.text(0.01, 0.5, f"No picture of the {kind}: {error.cause}.", va="center", wrap=True)
            return figure

    def began(self, study: int) -> str:
        return stamp.began if (stamp := self._stamps.get(study)) else ""

    def is_stale(self, study: int) -> bool:
        """Whether the study is no longer the one that was first seen under this id."""
        stamp = stamp_of(self.storage, study)
        return self._stamps.setdefault(study, stamp) != stamp

    def fault_of_name(self, name: str) -> str | None:
        if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
            return f"A study's name has 1 to {LONGEST_NAME} printable characters."
        return "Another study has this name." if name in optuna.get_all_study_names(self.storage) else None

    def rename(self, study: int, name: str) -> None:
        rename_study(self.storage, study, name)


def _name(goal: Goal, goals: list[Goal]) -> str:
    return f"{goal.name} {goal.index}" if sum(other.name == goal.name for other in goals) > 1 else goal.name


def _facts(summaries: list[Summary]) -> list[tuple[str, ...]]:
    """What several objectives share is told once."""
    rows = [tuple(row) for summary in summaries for row in overview(summary).rows]
    rows += [("importances", summary.analysis.obstacle) for summary in summaries if summary.analysis.obstacle]
    return list(dict.fromkeys(rows))


def _field_pictures(stored: bytes) -> dict[str, Picture]:
    from pinnsmith.pages.fields import field_pictures
    from solvers.model.model import Model  # torch is loaded when the first trial is opened

    return field_pictures(Model.from_bytes(stored))
