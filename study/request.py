"""From what a user asks to search, to the study's name, its settings and the subject that the workers get."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import cloudpickle
from optuna.pruners import BasePruner
from optuna.storages import RDBStorage

from solvers.errors import InputError
from solvers.problem.load import load_problem
from study.code.folder import folder_for
from study.code.function import Given, Named
from study.code.naming import is_code
from study.code.options import Directions, directions_of, pruner_of
from study.code.subject import OwnCode
from study.identity import LONGEST_NAME, UNKNOWN, fingerprint, first_fingerprint, space_as_begun, stored_study
from study.objective import SeveralProblems, check_models, objective_for
from study.plan import Subject
from study.space import Space
from study.space_file import load_space
from study.store.records import CodeSettings, Settings, settings_of
from study.tuning import Tuning


class Request(Protocol):
    name: str
    """The study's name, unless the user gives one."""

    def settings(self, storage: RDBStorage, name: str) -> Any:
        """Those that the study of this name must have, as far as they are known without slow work."""

    def prepared(self, settings: Any) -> tuple[Subject, Any]:
        """The subject, and the settings in full."""


class ProblemRequest:
    def __init__(
        self,
        problems: Any,
        constants: Mapping[str, float | str] | None,
        space: str | Path,
        budget: float,
        objectives: str | Sequence[str] | None,
        seed: int,
    ) -> None:
        listed = list(problems) if isinstance(problems, list | tuple) else [problems]
        if not listed or any(map(is_code, listed)):
            raise InputError("give one or more problems, or else one function")
        self.problems = sorted((load_problem(problem, constants) for problem in listed), key=lambda each: each.name)
        self.names = [problem.name for problem in self.problems]
        if len(set(self.names)) < len(self.names):
            raise InputError("two of the problems have the same name", hint="Give each once, or rename a file.")
        self.name = "+".join(self.names)[: LONGEST_NAME - 10]
        self.space, self.budget, self.objectives, self.seed = load_space(space), budget, _objectives(objectives), seed

    def settings(self, storage: RDBStorage, name: str) -> Settings:
        study, sources = stored_study(storage, name), [problem.source for problem in self.problems]
        stored = settings_of(study) if study else None
        as_first = stored and stored.format == 1 and len(sources) == 1
        return Settings(
            ", ".join(self.names),
            first_fingerprint(sources[0]) if as_first else fingerprint(*sources),
            space_as_begun(stored, self.space).as_json(),
            self.budget,
            self.seed,
            UNKNOWN,
            objectives=self.objectives,
            problems=self.names if len(sources) > 1 else [],
        )

    def prepared(self, settings: Settings) -> tuple[Subject, Settings]:
        for problem in self.problems:
            check_models(problem, map(self.space.base.with_knobs, self.space.structures()))
        each = tuple(objective_for(problem, self.budget) for problem in self.problems)
        objective = each[0] if len(each) == 1 else SeveralProblems(each)
        space = self.space if settings.space == self.space.as_json() else Space.from_json(settings.space)
        return Tuning(space, objective, "work" in self.objectives), replace(settings, scoring=objective.scoring)


def _objectives(given: str | Sequence[str] | None) -> list[str]:
    text = "error" if given is None else given if isinstance(given, str) else ",".join(given)
    names = sorted(re.findall(r"[^\s,;]+", text.lower()))
    if names not in (["error"], ["error", "work"]):
        raise InputError(f"{text!r} is neither error nor error,work", key="--objectives")
    return names


class CodeRequest:
    def __init__(
        self, function: Any, directions: Directions | None, pruner: str | BasePruner | None, seed: int, shared: bool
    ) -> None:
        """`shared` says that the workers see the caller's files."""
        self.code = Given.of(function) if callable(function) else Named.parse(str(function))
        self.name, self.shared, self.pruner = self.code.study_name, shared, pruner_of(pruner or "median")
        ways = directions_of("minimize" if directions is None else directions)
        self.wanted = CodeSettings(self.code.label, self.code.fingerprint(), ways, seed)

    def settings(self, storage: RDBStorage, name: str) -> CodeSettings:
        return self.wanted

    def prepared(self, settings: CodeSettings) -> tuple[Subject, CodeSettings]:
        folder = folder_for(self.code.folder, self.shared)
        return OwnCode(self.code, folder, settings.directions, cloudpickle.dumps(self.pruner)), settings
