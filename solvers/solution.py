"""A model with its verdict: what `solve` returns, writes and loads."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from solvers.assessment import FORMAT, assessed
from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.layout import HISTORY, MODEL, RECIPE, RESULT
from solvers.model.model import Model
from solvers.problem.algebra.naming import jet_named
from solvers.problem.geometry.domain import contains, domain_of
from solvers.problem.notation.tokens import plain
from solvers.problem.problem import Array
from solvers.progress import History
from solvers.recipe import Recipe, read_recipe

if TYPE_CHECKING:
    from solvers.verdict.record import Estimate


@dataclass(frozen=True, repr=False)
class Solution:
    model: Model
    result: dict[str, Any]
    """What result.json holds."""
    history: History
    recipe: Recipe
    directory: Path | None = None
    """Where it was written, or loaded from."""

    @classmethod
    def assess(
        cls,
        model: Model,
        history: History,
        recipe: Recipe,
        facts: Mapping[str, Any],
        seconds: float | None = None,
        estimate: "Estimate | None" = None,
        path: str | None = None,
    ) -> Self:
        """Judge a finished model without a reference, and only then score it against one. `facts` join the result."""
        from solvers.verdict.advice import Circumstances

        run = Circumstances(facts.get("status"), recipe, history, facts.get("work", 0), facts.get("seconds", 0), path)
        return cls(model, assessed(model, seconds or run.work / 4, estimate, run) | dict(facts), history, recipe)

    @classmethod
    def load(cls, directory: str | Path) -> Self:
        if not isinstance(directory, str | Path):
            raise InputError(f"a directory's name is needed, not {directory!r:.60}")
        directory = Path(directory)
        try:
            model = Model.from_bytes((directory / MODEL).read_bytes(), directory / MODEL)
            result = json.loads((directory / RESULT).read_bytes())
            if result["format"] > FORMAT:
                cause = f"it has format {result['format']}, and this release reads up to {FORMAT}"
                raise InputError(cause, directory / RESULT, hint="Upgrade pinnsmith.")
            with located(file=directory / HISTORY):
                history = History.from_bytes((directory / HISTORY).read_bytes())
        except OSError as error:
            hint = "Give a directory that `pinnsmith solve` or `pinnsmith best` wrote."
            raise InputError(str(error.strerror), error.filename, hint=hint) from None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{RESULT} or {HISTORY} is damaged ({error})", directory) from None
        return cls(model, result, history, read_recipe(directory / RECIPE), directory)

    def files(self) -> dict[str, bytes]:
        return {
            MODEL: self.model.to_bytes(),
            HISTORY: self.history.to_bytes(),
            RECIPE: self.recipe.to_toml().encode(),
            RESULT: json.dumps(self.result, indent=2).encode(),
        }

    @property
    def trusted(self) -> bool:
        return self.result["trusted"]

    def __call__(self, *names: str, **coordinates: ArrayLike) -> Any:
        """Values at the coordinates, which broadcast against each other: `solution(x=xs, t=0.5)`.

        Names choose unknowns or derivatives, as in `solution("u_x", x=xs, t=0.5)`; without any, all the unknowns.
        One name gives an array; several give a dictionary of arrays.
        """
        problem = self.model.problem
        jets = {name: jet_named(problem, name) for name in names or problem.unknowns}
        points, shape = self._points(coordinates)
        values = {orders: self.model.values(points, orders) for orders in {jet.orders for jet in jets.values()}}
        fields = {name: values[jet.orders][:, jet.unknown].reshape(shape) for name, jet in jets.items()}
        return fields if len(fields) > 1 else fields.popitem()[1]

    def _points(self, coordinates: Mapping[str, ArrayLike]) -> tuple[Array, Sequence[int]]:
        problem = self.model.problem
        axes = [axis.name for axis in problem.axes]
        coordinates = {plain(name): values for name, values in coordinates.items()}
        if set(coordinates) != set(axes):
            raise InputError(f"the coordinates are {', '.join(axes)}, and {', '.join(coordinates) or 'none'} came")
        try:
            columns = np.broadcast_arrays(*(np.asarray(coordinates[name], dtype=float) for name in axes))
        except (ValueError, TypeError) as error:
            raise InputError(f"the coordinates must be numbers, in shapes that broadcast: {error}") from None
        points = np.column_stack([column.ravel() for column in columns])
        outside = ~(contains(problem, points) & np.isfinite(points).all(1))
        if outside.any():
            raise InputError(f"{domain_of(problem).label(points[outside.argmax()])} lies outside the domain")
        return points, columns[0].shape

    def __repr__(self) -> str:
        verdict, estimate = "trusted" if self.trusted else "NOT trusted", self.result["error_estimate"]
        return f"<Solution of {self.model.problem.name}: {verdict}, estimated error {estimate or math.nan:.1e}>"
