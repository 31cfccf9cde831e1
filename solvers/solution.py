"""A model with its verdict: what `solve` returns, writes and loads."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.model.model import Model
from solvers.problem.algebra.naming import jet_named
from solvers.problem.geometry.domain import contains, domain_of
from solvers.problem.notation.tokens import plain
from solvers.problem.problem import Array
from solvers.progress import History
from solvers.recipe import Recipe, read_recipe

if TYPE_CHECKING:
    from solvers.verdict.estimate import Estimate

FORMAT = 1
MODEL, RESULT, HISTORY, RECIPE = "model.safetensors", "result.json", "history.json", "recipe.toml"


@dataclass(frozen=True, repr=False)
class Solution:
    model: Model
    result: dict[str, Any]
    """What result.json holds."""
    history: History
    recipe: Recipe

    @classmethod
    def assess(
        cls,
        model: Model,
        history: History,
        recipe: Recipe,
        facts: Mapping[str, Any],
        seconds: float | None = None,
        estimate: "Estimate | None" = None,
    ) -> "Solution":
        """Judge a finished model without a reference, and only then score it against one. `facts` join the result."""
        from solvers.reference import reference_for
        from solvers.verdict.verdict import TRUSTED_ERROR, judge

        verdict, error, relative_l2 = judge(model, seconds, estimate), None, None
        reasons = list(verdict.reasons)
        if reference := reference_for(model.problem):
            predicted = model.values(reference.samples.points)
            error, relative_l2 = reference.error(predicted), reference.relative_l2(predicted)
            if not error <= TRUSTED_ERROR:
                reasons.append(f"The error against the reference ({reference.kind}) is {error:.1%}.")
        result = {
            "format": FORMAT,
            "problem": model.problem.name,
            "trusted": not reasons,
            "error_estimate": _finite(verdict.error_estimate),
            "error": _finite(error),
            "relative_l2": _finite(relative_l2),
            "reference": reference.kind if reference else None,
            "reference_error": reference.own_error if reference else None,
            "reasons": reasons,
            "inferred": {name: _finite(value) for name, value in model.inferred.items()},
            "standard_errors": verdict.standard_errors,
            "parameters": model.parameters,
            "windows": len(model.pieces),
            "device": model.pieces[0].weights.device.type,
        }
        return cls(model, result | dict(facts), history, recipe)

    @classmethod
    def load(cls, directory: str | Path) -> "Solution":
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
        return cls(model, result, history, read_recipe(directory / RECIPE))

    def files(self) -> dict[str, bytes]:
        return {
            MODEL: self.model.to_bytes(),
            RESULT: json.dumps(self.result, indent=2).encode(),
            HISTORY: self.history.to_bytes(),
            RECIPE: self.recipe.to_toml().encode(),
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


def _finite(number: float | None) -> float | None:
    """JSON has no infinity."""
    return number if number is not None and math.isfinite(number) else None
