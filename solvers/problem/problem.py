"""A problem as it was understood: frozen and symbolic, in the symbols of `symbols.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import sympy
from numpy.typing import NDArray

from solvers.problem.nonlocals import Nonlocal

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    periodic: bool = False
    logarithmic: bool = False
    """A positive parameter that spans decades. Places still map the unit cube onto it linearly."""


class Place(Protocol):
    """A set of points: the interior, a face, a shape's outline, an interface or a single point."""

    @property
    def dimension(self) -> int:
        """How many directions it extends in, time and parameters included; 0 for a point."""

    @property
    def fixed(self) -> Mapping[int, float]:
        """The axes that have one value all over it."""

    def locate(self, unit: Array) -> tuple[Array, Array]:
        """Map points of the unit cube, [n, axes], onto the place: the points and their outward unit normals.

        Evenly spread input gives evenly spread output. Points that miss the place are dropped. Time and parameter
        columns map linearly onto their ranges unless fixed. Normals are zero where there are none.
        """


@dataclass(frozen=True)
class Constraint:
    """An equation or a condition: `residual` is zero on `place`."""

    text: str
    residual: sympy.Expr
    place: Place
    face: tuple[int, float] | None = None
    """The axis and its value, where `place` is one whole face of a domain that is a plain box."""


@dataclass(frozen=True)
class Switch:
    """A surface, `level = 0`, across which the equations change."""

    text: str
    level: sympy.Expr
    place: Place
    continuous: tuple[sympy.Expr, ...]
    """What has the same value on both sides: fields and fluxes. Normals point towards positive `level`."""


@dataclass(frozen=True)
class Inferred:
    name: str
    guess: float
    positive: bool
    modes: int = 0
    """For an eigenvalue, how many of the lowest modes are wanted; 0 for any other constant."""


@dataclass(frozen=True)
class Output:
    """A quantity to report. It is one number, or a curve along the axes that it still varies with."""

    name: str
    text: str
    expression: sympy.Expr
    """Finished, with choices by position. Fields stand in it only through the symbols of `Problem.nonlocals`."""
    axes: tuple[int, ...]


@dataclass(frozen=True)
class Samples:
    """Values of the unknowns at points: [n, axes] and [n, unknowns], NaN where there is none."""

    points: Array
    values: Array
    sigmas: Array | None = None
    """The standard deviation of each value, shaped like `values`. An unknown has one for all its values, or NaN."""
    notes: tuple[str, ...] = ()
    """How the files were read: the columns that were used, converted and left."""


@dataclass(frozen=True)
class Source:
    """All that is needed to state the problem again elsewhere: its name, its text and its files' texts."""

    name: str
    text: str
    files: Mapping[str, str]


@dataclass(frozen=True)
class Problem:
    source: Source
    axes: tuple[Axis, ...]
    unknowns: tuple[str, ...]
    interior: Place
    equations: tuple[Constraint, ...]
    conditions: tuple[Constraint, ...]
    """On a plain box, a condition `on boundary` stands here once for each face that it holds on."""
    continuous_along: Callable[[int], tuple[sympy.Expr, ...]] = field(compare=False)
    """For an axis, the fields and fluxes that are continuous along it within one material."""
    switches: tuple[Switch, ...] = ()
    inferred: tuple[Inferred, ...] = ()
    data: Samples | None = None
    reference: Samples | None = None
    exact: tuple[sympy.Expr, ...] | None = None
    doubts: tuple[str, ...] = ()
    """Reasons, seen in the statement alone, why no answer to it can be trusted."""
    space: tuple[int, ...] = ()
    """The axes of space. The others are time and parameters."""
    constants: Mapping[str, float] = field(default_factory=dict)
    guesses: Mapping[int, sympy.Expr] = field(default_factory=dict)
    """Where some of the unknowns start, by their index, as expressions in the axes."""
    outputs: tuple[Output, ...] = ()
    nonlocals: tuple[Nonlocal, ...] = ()
    """What each `nonlocal_symbol` stands for."""
    lacking: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """For an unknown of fewer axes, by its index, the axes that it does not depend on."""
    vectors: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The definitions that are vectors of unknowns, with the unknowns' indices."""
    units: Mapping[str, str] = field(default_factory=dict)
    limits: tuple[Constraint, ...] = ()
    """One for each use of a table. Where `residual` is positive, the table is read beyond its range by that share of
    it, which `text` says. Residuals choose by position, and may hold fields, normals and inferred constants."""
    remarks: tuple[str, ...] = ()
    """Choices that were made in reading the problem, and that its author should know of."""

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def box(self) -> tuple[tuple[float, float], ...]:
        """The range of each axis."""
        return tuple((axis.low, axis.high) for axis in self.axes)

    @property
    def time(self) -> int | None:
        """The index of the axis named t."""
        return next((index for index, axis in enumerate(self.axes) if axis.name == "t"), None)
