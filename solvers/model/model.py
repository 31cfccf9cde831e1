"""A trained model: its problem and one local model for each window of time."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from solvers.errors import InputError
from solvers.model import stored
from solvers.model.frame import sides_of
from solvers.model.local import LocalModel
from solvers.network.jets import Jets, jets_for
from solvers.network.known import coordinates
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import Jet, Orders, inferred_symbol, jets_in, nonlocals_in, switch_symbol
from solvers.problem.integrals.evaluator import Evaluator
from solvers.problem.integrals.sites import Sites
from solvers.problem.problem import Array, Problem
from solvers.user_code import Code


@dataclass(frozen=True)
class Alternative:
    """Another solution of the same problem, which training met and did not take."""

    distance: float
    """From the answer: the worst field's root mean square difference, over the larger of its two sizes."""
    constants: dict[str, float]
    stable: bool | None = None


@dataclass(frozen=True)
class Mode:
    piece: LocalModel
    """Its constant is the eigenvalue."""
    error: float
    imaginary: float
    """The eigenvalue's estimated error, and its imaginary part."""
    relative: float
    """The largest estimated relative error of the eigenvalue and the fields."""


@dataclass(frozen=True)
class Model[Local: LocalModel]:
    pieces: tuple[Local, ...]
    alternatives: tuple[Alternative, ...] = ()
    stable: bool | None = None
    """Whether small disturbances of this steady state die away; None where that was not examined."""
    modes: tuple[Mode, ...] = ()
    """Of an eigenvalue problem, the lowest first. The model itself is then the first."""

    def mode(self, number: float) -> "Model":
        """One of the modes, counted from 1, as a model of its own."""
        if number not in range(1, len(self.modes) + 1):
            have = f"modes 1 to {len(self.modes)}" if self.modes else "no modes"
            raise InputError(f"there is no mode {number:g}: the model has {have}", key="mode")
        return Model((self.modes[int(number) - 1].piece,))

    @property
    def problem(self) -> Problem:
        return self.pieces[0].problem

    @property
    def inferred(self) -> dict[str, float]:
        return dict(zip((constant.name for constant in self.problem.inferred), self.pieces[0].constants, strict=True))

    @property
    def parameters(self) -> int:
        return sum(piece.parameters for piece in self.pieces)

    @property
    def windows(self) -> int:
        return len(self.pieces)

    @property
    def device(self) -> str:
        return self.pieces[0].device

    @property
    def coverage(self) -> float:
        """The share of the time range that the windows have reached."""
        if (time := self.problem.time) is None:
            return 1.0
        axis = self.problem.axes[time]
        return (self.pieces[-1].box[time][1] - axis.low) / (axis.high - axis.low)

    def jets(self, points: Array, jets: Jets) -> Array:
        """[unknowns, channels, points]. Times that no window has reached get the last state."""
        points = np.array(points, dtype=float)
        for column, axis in zip(points.T, self.problem.axes, strict=True):
            outside = axis.periodic & ((column < axis.low) | (column > axis.high))
            column[outside] = axis.low + (column[outside] - axis.low) % (axis.high - axis.low)
        if (time := self.problem.time) is None:
            return self.pieces[0].jets(points, jets)
        ends = [piece.box[time][1] for piece in self.pieces]
        points[:, time] = points[:, time].clip(self.problem.axes[time].low, ends[-1])
        owner = np.searchsorted(ends[:-1], points[:, time])
        out = np.empty((len(self.problem.unknowns), len(jets), len(points)))
        for index in np.unique(owner):
            out[..., owner == index] = self.pieces[index].jets(points[owner == index], jets)
        return out

    def fields(self, points: Array, wanted: Sequence[Jet]) -> list[Array]:
        """Some derivatives of some of the unknowns."""
        jets = jets_for(jet.orders for jet in wanted)
        values = self.jets(points, jets)
        return [values[jet.unknown, jets.channel[jet.orders]] for jet in wanted]

    def field(self, points: Array, jet: Jet) -> Array:
        return self.fields(points, [jet])[0]

    def values(self, points: Array, orders: Orders | None = None) -> Array:
        """The unknowns, or one derivative of each: [points, unknowns]."""
        orders = tuple(orders or (0,) * len(self.problem.axes))
        jets = jets_for([orders])
        return self.jets(points, jets)[:, jets.channel[orders]].T

    def state(self, points: Array) -> dict:
        """The value of every symbol that the equations use."""
        residuals, sites = [each.residual for each in self.problem.equations], Sites(points, np.zeros_like(points))
        used, evaluator = jets_in(*residuals), Evaluator(self.problem, self.fields, list(self.inferred.values()))
        values = coordinates(points) | {each: evaluator.expand(each, sites).values for each in nonlocals_in(*residuals)}
        values |= dict(zip(used, self.fields(points, list(used.values())), strict=True)) if used else {}
        values |= {switch_symbol(index): side for index, side in enumerate(sides_of(self.problem, points))}
        return values | {inferred_symbol(i): np.float64(value) for i, value in enumerate(self.inferred.values())}

    def residuals(self, points: Array) -> Array:
        """Left side minus right side: [points, equations]."""
        with np.errstate(all="ignore"):
            return np.stack(Formulas(each.residual for each in self.problem.equations)(self.state(points)), axis=1)

    def to_bytes(self) -> bytes:
        facts = {"alternatives": list(map(asdict, self.alternatives)), "stable": self.stable}
        modes = [[mode.error, mode.imaginary, mode.relative] for mode in self.modes]
        return stored.to_bytes([mode.piece for mode in self.modes] or self.pieces, facts | {"modes": modes})

    @staticmethod
    def from_bytes(blob: bytes, file: object = None, code: Code | None = None) -> "Model":
        """A network of the user's own opens without its `code`, but cannot then be evaluated."""
        with stored.damage_named(file):
            pieces, facts = stored.from_bytes(blob, code or {})
            alternatives = tuple(Alternative(**each) for each in facts.get("alternatives", ()))
            modes = tuple(Mode(piece, *each) for piece, each in zip(pieces, facts.get("modes", ()), strict=False))
            return Model(pieces[:1] if modes else pieces, alternatives, facts.get("stable"), modes)
