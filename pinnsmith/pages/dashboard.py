"""What pinnsmith adds to optuna-dashboard's pages, drawn from what the trials store."""

from functools import lru_cache

import optuna
from optuna.storages import RDBStorage

from dashboards.page import Page
from dashboards.picture import Picture
from dashboards.table import Table
from solvers.errors import InputError
from study.report.live import LiveSummaries
from study.report.page import study_page
from study.report.plots import trial_training
from study.report.summary import objective_of
from study.report.tables import importances, overview, pairs
from study.store import records
from study.store.artifacts import read_artifact

_PICTURES = {"training": records.HISTORY, "solution": records.MODEL, "residual": records.MODEL}


class StudyViews:
    def __init__(self, storage: RDBStorage) -> None:
        self.storage = storage
        self.cached = optuna.storages.get_storage(storage)  # reads a finished trial only once
        self.summaries = LiveSummaries(self.cached)
        self._fields = lru_cache(8)(_field_pictures)

    def study_note(self, study: int) -> str:
        try:
            summaries = self.summaries.of(study)
        except InputError as error:
            return Table("No report", (), [], [str(error)]).markdown()
        if summaries is None:
            return "The importances are being computed. Reload this page in a few seconds."
        tables = [make(summary) for summary in summaries for make in (overview, importances, pairs)]
        note = "\n\n".join(table.markdown() for table in tables if table.rows or table.notes)
        return note.replace(" |", "&emsp; |")  # the dashboard gives cells no padding

    def study_page(self, study: int) -> str:
        pages = [study_page(summary, self.storage) for summary in self.summaries.of(study, fresh=True) or []]
        return Page(pages[0].title, [block for page in pages for block in page.blocks]).html()

    def trial_pictures(self, artifacts: list[str]) -> list[str]:
        return [name for name, source in _PICTURES.items() if source in artifacts and records.MODEL in artifacts]

    def trial_picture(self, study: int, trial: int, name: str) -> Picture | None:
        try:
            frozen, study_name = self.storage.get_trial(trial), self.storage.get_study_name_from_id(study)
        except KeyError:
            return None
        if name == "training":
            return trial_training(self.storage, frozen, objective_of(optuna.Study(study_name, self.storage), 0).name)
        model = name in _PICTURES and read_artifact(self.storage, frozen, records.MODEL)
        return self._fields(model)[name] if model else None


def _field_pictures(stored: bytes) -> dict[str, Picture]:
    from pinnsmith.pages.fields import field_pictures
    from solvers.model.model import Model  # torch is loaded when the first trial is opened

    return field_pictures(Model.from_bytes(stored))
