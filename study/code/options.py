"""Optuna's directions and pruners, as users name them."""

import re
from collections.abc import Callable, Sequence

from optuna import pruners
from optuna.pruners import BasePruner
from optuna.study import StudyDirection

from solvers.errors import InputError

Directions = str | StudyDirection | Sequence[str | StudyDirection]
PRUNERS: dict[str, Callable[[], BasePruner]] = {
    "median": pruners.MedianPruner,
    "percentile": lambda: pruners.PercentilePruner(25),
    "hyperband": pruners.HyperbandPruner,
    "successive-halving": pruners.SuccessiveHalvingPruner,
    "wilcoxon": pruners.WilcoxonPruner,
    "none": pruners.NopPruner,
}


def directions_of(given: Directions) -> list[str]:
    entries = [given] if isinstance(given, str | StudyDirection) else given
    text = " ".join(entry.name if isinstance(entry, StudyDirection) else str(entry) for entry in entries)
    words = re.findall(r"[^\s,;]+", text.lower())
    if not words or not all(re.fullmatch(r"(min|max)(imi[sz]e)?", word) for word in words):
        hint = "Give minimize or maximize, or one for each value of the objective: minimize,maximize."
        raise InputError(f"{text!r} is no direction", key="--direction", hint=hint)
    return [f"{word[:3]}imize" for word in words]


def pruner_of(given: str | BasePruner) -> BasePruner:
    """Optuna's class names will do too."""
    if isinstance(given, BasePruner):
        return given
    letters = re.sub(r"[^a-z]", "", str(given).lower()).removesuffix("pruner").replace("nop", "none")
    for name, make in PRUNERS.items():
        if letters == name.replace("-", ""):
            return make()
    raise InputError(f"no pruner {given!r}", key="--pruner", hint=f"Choose from {', '.join(PRUNERS)}.")
