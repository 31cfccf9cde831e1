"""A trained model: its problem and one piece for each window of time. Stored as safetensors, without pickle."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from safetensors import SafetensorError

from solvers.errors import InputError
from solvers.model.frame import Frame, sides_of
from solvers.model.piece import Piece
from solvers.model.singular.fronts import Corner
from solvers.model.singular.wedges import Jump, Wedge
from solvers.network.jets import Jets, jets_for
from solvers.network.known import coordinates
from solvers.network.mlp import Network
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import Orders, inferred_symbol, jets_in, switch_symbol
from solvers.problem.load import parse_problem
from solvers.problem.problem import Array, Problem, Source

FORMAT = 2
"""Format 1 has no wedges and no jumps."""


@dataclass(frozen=True)
class Model:
    pieces: tuple[Piece, ...]

    @property
    def problem(self) -> Problem:
        return self.pieces[0].frame.problem

    @property
    def inferred(self) -> dict[str, float]:
        return dict(zip((constant.name for constant in self.problem.inferred), self.pieces[0].constants, strict=True))

    @property
    def parameters(self) -> int:
        return sum(piece.network.size for piece in self.pieces)

    @property
    def coverage(self) -> float:
        """The share of the time range that the windows have reached."""
        if (time := self.problem.time) is None:
            return 1.0
        axis = self.problem.axes[time]
        return (self.pieces[-1].frame.box[time][1] - axis.low) / (axis.high - axis.low)

    def jets(self, points: Array, jets: Jets) -> Array:
        """[unknowns, channels, points]. Times that no window has reached get the last state."""
        points = np.array(points, dtype=float)
        for column, axis in zip(points.T, self.problem.axes, strict=True):
            outside = axis.periodic & ((column < axis.low) | (column > axis.high))
            column[outside] = axis.low + (column[outside] - axis.low) % (axis.high - axis.low)
        if (time := self.problem.time) is None:
            return self.pieces[0].jets(points, jets)
        ends = [piece.frame.box[time][1] for piece in self.pieces]
        points[:, time] = points[:, time].clip(self.problem.axes[time].low, ends[-1])
        owner = np.searchsorted(ends[:-1], points[:, time])
        out = np.empty((len(self.problem.unknowns), len(jets), len(points)))
        for index in np.unique(owner):
            out[..., owner == index] = self.pieces[index].jets(points[owner == index], jets)
        return out

    def values(self, points: Array, orders: Orders | None = None) -> Array:
        """The unknowns, or one derivative of each: [points, unknowns]."""
        orders = tuple(orders or (0,) * len(self.problem.axes))
        jets = jets_for([orders])
        return self.jets(points, jets)[:, jets.channel[orders]].T

    def state(self, points: Array) -> dict:
        """The value of every symbol that the equations use."""
        used = jets_in(*(equation.residual for equation in self.problem.equations))
        jets = jets_for(jet.orders for jet in used.values())
        fields = self.jets(points, jets)
        values = coordinates(points) | {s: fields[jet.unknown, jets.channel[jet.orders]] for s, jet in used.items()}
        values |= {switch_symbol(index): side for index, side in enumerate(sides_of(self.problem, points))}
        return values | {inferred_symbol(i): np.float64(value) for i, value in enumerate(self.inferred.values())}

    def residuals(self, points: Array) -> Array:
        """Left side minus right side: [points, equations]."""
        with np.errstate(all="ignore"):
            return np.stack(Formulas(each.residual for each in self.problem.equations)(self.state(points)), axis=1)

    def to_bytes(self) -> bytes:
        source = self.problem.source
        description = {
            "format": FORMAT,
            "problem": {"name": source.name, "text": source.text, "files": dict(source.files)},
            "doubts": self.problem.doubts,
            "pieces": [_describe(piece) for piece in self.pieces],
        }
        arrays = {f"weights.{index}": piece.weights.cpu().numpy() for index, piece in enumerate(self.pieces)}
        # A tensor, since safetensors reads metadata from files alone and limits its size.
        text = np.frombuffer(json.dumps(description).encode(), np.uint8)
        return safetensors.numpy.save(arrays | {"description": text})

    @classmethod
    def from_bytes(cls, blob: bytes, file: object = None) -> "Model":
        try:
            arrays = safetensors.numpy.load(blob)
            description = json.loads(arrays["description"].tobytes())
            if description["format"] > FORMAT:
                cause = f"the model has format {description['format']}, and this release reads up to {FORMAT}"
                raise InputError(cause, file, hint="Upgrade pinnsmith.")
            problem = parse_problem(Source(**description["problem"]), check=False)
            problem = replace(problem, doubts=tuple(description["doubts"]))
            pieces = enumerate(description["pieces"])
            return cls(tuple(_restore(problem, each, arrays[f"weights.{index}"]) for index, each in pieces))
        except (SafetensorError, KeyError, ValueError, TypeError) as error:
            raise InputError(f"this is not a pinnsmith model, or it is damaged ({error})", file) from None


def _describe(piece: Piece) -> dict[str, Any]:
    frame = piece.frame
    fields = {name: getattr(frame, name) for name in ("box", "offsets", "scales", "built_in", "harmonics")}
    features = {name: list(map(asdict, getattr(frame, name))) for name in ("corners", "wedges", "jumps")}
    return fields | features | {"network": asdict(piece.network)}


def _restore(problem: Problem, fields: dict[str, Any], weights: Array) -> Piece:
    frame = Frame(
        problem,
        box=tuple((low, high) for low, high in fields["box"]),
        offsets=tuple(fields["offsets"]),
        scales=tuple(fields["scales"]),
        built_in=tuple(fields["built_in"]),
        harmonics=fields["harmonics"],
        corners=tuple(Corner(**corner) for corner in fields["corners"]),
        wedges=tuple(Wedge(**wedge) for wedge in fields.get("wedges", ())),
        jumps=tuple(Jump(**jump) for jump in fields.get("jumps", ())),
    )
    network = Network(tuple(fields["network"]["sizes"]), fields["network"]["fourier"])
    return Piece(frame, network, torch.from_numpy(weights.copy()))
