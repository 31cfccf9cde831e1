"""A model with its verdict: what `solve` returns, writes and loads."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from solvers.assessment import FORMAT, assessed
from solvers.errors import InputError
from solvers.export.columns import evaluated, quantity
from solvers.io.atomic import check_target
from solvers.io.spelling import plain
from solvers.io.textfile import located
from solvers.layout import HISTORY, MODEL, PORTABLE, RECIPE, RESULT, path_of
from solvers.model.model import Model
from solvers.model.module import ModelModule
from solvers.problem.geometry.domain import contains, domain_of
from solvers.problem.problem import Array
from solvers.progress import History
from solvers.recipe import Recipe, read_recipe
from solvers.user_code import read_code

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
        result, estimate = assessed(model, seconds or run.work / 4, estimate, run)
        solution = cls(model, result | dict(facts), history, recipe)
        if estimate is not None and model.problem.data is not None:  # the page will draw its bands
            vars(solution)["estimate"] = estimate
        return solution

    @classmethod
    def load(cls, directory: str | Path, code: str | Path | Sequence[str | Path] | None = None) -> Self:
        """`code` is the file of a network of the user's own. No other code is ever run."""
        directory, files = path_of(directory, "directory"), code if isinstance(code, list | tuple) else [code]
        given = read_code(path_of(file, "code") for file in files if file is not None)
        try:
            model = Model.from_bytes((directory / MODEL).read_bytes(), directory / MODEL, given)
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

    @property
    def outputs(self) -> dict[str, dict[str, Any]]:
        """The problem's [outputs] by name, each with its `value` and `error`, as in result.json."""
        return self.result.get("outputs", {})

    @cached_property
    def estimate(self) -> "Estimate":
        from solvers.compute.work import Meter
        from solvers.verdict.verdict import final_estimate

        return final_estimate(self.model, Meter(), math.inf)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "estimate"}

    def mode(self, number: object) -> Self:
        """One mode of an eigenvalue problem, counted from 1. Without this, a solution stands for its first."""
        if isinstance(number, bool) or not isinstance(number, Real):
            raise InputError(f"it must be a whole number, not {number!r:.60}", key="mode")
        return replace(self, model=self.model.mode(float(number)))

    def __call__(self, /, *names: str, **coordinates: ArrayLike) -> Any:
        """Values at the coordinates, which broadcast against each other: `solution(x=xs, t=0.5)`.

        Names choose unknowns, derivatives or expressions, as in `solution("u_x", x=xs, t=0.5)`; without any, all the
        unknowns. One name gives an array; several give a dictionary of arrays.
        """
        if self.model.modes and "mode" in coordinates:
            return self.mode(coordinates.pop("mode"))(*names, **coordinates)
        problem = self.model.problem
        if not all(isinstance(name, str) for name in names):
            example = ", ".join(f"{axis.name}=..." for axis in problem.axes)
            raise InputError("a field's name must be text", hint=f"Give the coordinates by name: solution({example}).")
        wanted = {name: quantity(problem, name) for name in names or problem.unknowns}
        points, shape = self._points(coordinates)
        return _by_name(list(wanted), evaluated(self.model, wanted.values(), points), shape)

    def band(self, /, **coordinates: ArrayLike) -> Any:
        """One standard error of each unknown there, from the noise in any measurements and from the model itself."""
        points, shape = self._points(coordinates)
        return _by_name(self.model.problem.unknowns, self.estimate.band(points), shape)

    def torch(self) -> ModelModule:
        """A module from [..., axes] to [..., unknowns], which autograd can differentiate in the points."""
        with torch.inference_mode(False):
            return ModelModule(self.model.pieces).eval()

    def export(self, path: str | Path, overwrite: bool = False) -> None:
        """Write that module as an .onnx or a .pt2 file, for use without pinnsmith."""
        from solvers.export.portable import write_module

        path, problem = path_of(path, "path"), self.model.problem
        check_target(path, overwrite, PORTABLE)
        facts = {"format": FORMAT, "axes": {axis.name: [axis.low, axis.high] for axis in problem.axes}}
        facts |= {"unknowns": problem.unknowns} | {key: self.result[key] for key in ("trusted", "error_estimate")}
        corners = torch.tensor(problem.box, dtype=torch.float64).T
        write_module(self.torch(), corners.repeat(2, 1), facts, path, overwrite)

    def _points(self, coordinates: Mapping[str, ArrayLike]) -> tuple[Array, Sequence[int]]:
        problem = self.model.problem
        axes = [axis.name for axis in problem.axes]
        coordinates = {plain(name): values for name, values in coordinates.items()}
        if set(coordinates) != set(axes):
            raise InputError(f"the coordinates are {', '.join(axes)}, and {', '.join(coordinates) or 'none'} came")
        try:
            columns = np.broadcast_arrays(*(_real(coordinates[name]) for name in axes))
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


def _real(values: ArrayLike) -> Array:
    if np.asarray(values).dtype.kind in "cmM":  # numpy would make floats of complex numbers and of dates
        raise TypeError(f"{np.asarray(values).dtype} is not a real number")
    return np.asarray(values, dtype=float)


def _by_name(names: Sequence[str], columns: Array, shape: Sequence[int]) -> Any:
    fields = {name: column.reshape(shape) for name, column in zip(names, columns.T, strict=True)}
    return fields if len(fields) > 1 else fields.popitem()[1]
