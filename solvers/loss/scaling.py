"""Offsets, scales and weights from the problem's own terms, so that its units change nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from solvers.compute.work import host_cost
from solvers.loss.chunks import fixed_parts
from solvers.loss.terms import Rows
from solvers.model.frame import Frame
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array

DATA_WEIGHT = 0.03
"""Of measurements against the equations, once found: low enough that noise cannot bend the physics."""
_WAVENUMBER = 2.0
_ROUNDING = 1e-11
# Typical states of a field, in units of its scale. The last stays inside the domain of roots and logarithms.
_STATES = np.array([[1.0], [-1.0], [0.01]])


def jet_size(frame: Frame, jet: Jet) -> float:
    """How large a derivative of a gently varying field of size 1 is."""
    return float(np.prod((_WAVENUMBER / frame.half) ** jet.orders))


def linearised(
    frame: Frame,
    rows: Rows,
    constants: Sequence[float],
    state: Mapping[Jet, "float | Array"],
    sides: Array | None = None,
) -> tuple[Array, dict[Jet, Array]]:
    """A residual and its slope in each jet, about the offsets plus `state`."""
    residual = rows.term.likeness
    sides = rows.term.sides(rows)[0][1] if sides is None else sides
    values: dict[sympy.Symbol, object] = dict(fixed_parts(residual, rows.sites.known, sides))
    values |= {symbol: np.float64(constants[index]) for symbol, index in residual.inferred.items()}
    for symbol, jet in residual.jets.items():
        values[symbol] = np.add(state.get(jet, 0.0), 0.0 if any(jet.orders) else frame.offsets[jet.unknown])
    with np.errstate(all="ignore"):
        value, *slopes = residual.linearised_on_host(values)
    return value, dict(zip(residual.jets.values(), slopes, strict=False))


@dataclass(frozen=True)
class Balance:
    """Weighs each row by how strongly its residual answers a change of the fields by their own scales."""

    frame: Frame
    constants: tuple[float, ...]
    ratio: float = 1.0
    """The equations' weight in the loss over the conditions'."""
    data_weight: float = 1.0

    def __call__(self, rows: Rows) -> tuple[Rows, Array]:
        sides = rows.term.sides(rows)[0][1]
        strength = self._strength(rows, sides)
        # A missed flux moves the field most in the weakest material, wherever it was missed.
        if switches := rows.term.likeness.materials:
            settings = _materials(len(switches))
            elsewhere = np.zeros((len(sides), len(settings), 1, 1))
            elsewhere[switches, :, 0, 0] = settings.T
            others = self._strength(rows, elsewhere)
            weakest = np.where(others > 0, others, np.inf).min(axis=0)
            strength = np.where((weakest < strength) | ((strength == 0) & (weakest < np.inf)), weakest, strength)
        # A coefficient that vanishes somewhere must not give that place all the weight.
        strength = np.maximum(strength, 1e-3 * np.median(strength) or strength.mean() or 1.0)
        emphasis = rows.term.emphasis(np.sqrt(self.ratio), self.data_weight)
        return rows, emphasis * np.sqrt(rows.shares) / strength

    def cost(self, rows: Rows) -> float:
        """The counted work that switches add to weighing the rows."""
        switches, materials = len(self.frame.problem.switches), len(rows.term.likeness.materials)
        return host_cost(len(rows) * (switches + 4 * materials * (4 + materials)), 8 * switches + 30 * bool(materials))

    def _strength(self, rows: Rows, sides: Array) -> Array:
        jets = rows.term.likeness.jets.values()
        sizes = {jet: self.frame.scales[jet.unknown] * jet_size(self.frame, jet) for jet in jets}
        _, slopes = linearised(self.frame, rows, self.constants, {jet: sizes[jet] * _STATES for jet in jets}, sides)
        square = sum((np.square(slopes[jet] * sizes[jet]) for jet in jets), np.zeros_like(_STATES))
        finite = np.isfinite(square)
        return np.sqrt(np.where(finite, square, 0).sum(-2) / np.maximum(1, finite.sum(-2)))


def _materials(switches: int) -> Array:
    """Settings of the switches that reach each branch of nested choices: one alone, or all up to one, either way."""
    settings = np.vstack([np.eye(switches), np.tri(switches)])
    return np.unique(np.vstack([settings, 1 - settings]), axis=0)


def first_guess(frame: Frame, samples: Sequence[Rows], constants: Sequence[float]) -> Frame:
    """Offsets from the values that conditions give, and scales by dominant balance about those offsets."""
    frame = replace(frame, offsets=tuple(_offset(frame, samples, constants, f) for f in range(len(frame.scales))))
    forcing, strengths = np.zeros(len(samples)), np.zeros((len(samples), len(frame.scales)))
    for index, rows in enumerate(samples):
        value, slopes = linearised(frame, rows, constants, {})
        for jet, slope in slopes.items():
            strengths[index, jet.unknown] += _typical(rows, slope) * jet_size(frame, jet)
        size = _typical(rows, value)
        forcing[index] = size * (size > _ROUNDING * strengths[index] @ np.abs(frame.offsets))
    scales = np.zeros(len(frame.scales))
    alone = (strengths > 0).sum(1) == 1
    for usable in [alone, *[np.ones_like(alone)] * len(scales)]:
        drive = (forcing + strengths @ scales)[usable, None]
        asked = np.divide(drive, strengths[usable], out=np.zeros_like(strengths[usable]), where=strengths[usable] > 0)
        # The smallest change that answers any one term: the field that a term is most sensitive to settles it.
        settled = asked.max(0, initial=0) if usable is alone else np.where(asked > 0, asked, np.inf).min(0)
        scales = np.where((scales > 0) | np.isinf(settled), scales, settled)
    return replace(frame, scales=tuple(float(s or abs(o) or 1) for s, o in zip(scales, frame.offsets, strict=True)))


def _offset(frame: Frame, samples: Sequence[Rows], constants: Sequence[float], unknown: int) -> float:
    """The mean of the constant states that satisfy the field's conditions, those on its value alone first."""
    value = Jet(unknown, (0,) * len(frame.box))
    direct: list[float] = []
    mixed: list[float] = []
    for rows in samples:
        jets = rows.term.likeness.jets.values()
        if rows.term.governs or value not in jets or {j.unknown for j in jets} != {unknown}:
            continue
        level = np.ones(len(rows))
        with np.errstate(all="ignore"):
            for _ in range(40 if rows.term.likeness.nonlinear else 2):
                miss, slopes = linearised(
                    replace(frame, offsets=(0.0,) * len(frame.scales)), rows, constants, {value: level}
                )
                level = level - miss / slopes[value]
        if (finite := np.isfinite(level)).any():
            (direct if len(jets) == 1 else mixed).append(np.average(level[finite], weights=rows.shares[finite]))
    return float(np.mean(direct or mixed or 0.0))


def _typical(rows: Rows, values: "Array | float") -> float:
    """The root mean square. A small thing adds its mean instead, since the fields answer its integral."""
    values = np.broadcast_to(values, len(rows))
    finite = np.isfinite(values)
    values, shares = np.abs(values[finite]), rows.shares[finite] / rows.shares[finite].sum()
    small = np.zeros(len(values), dtype=bool) if rows.focused is None else rows.focused[finite]
    return float(np.sqrt(shares[~small] @ values[~small] ** 2) + shares[small] @ values[small])


def wavenumbers(frame: Frame, samples: Sequence[Rows], constants: Sequence[float]) -> Array:
    """For each axis mapped to [-1, 1], the wavenumber that the data or the equations themselves suggest."""
    found, along = np.zeros(len(frame.box)), 257
    for rows in samples:
        if rows.term.jet or not len(rows):
            continue
        slopes = linearised(frame, rows, constants, {})[1]
        time = frame.problem.time
        steady = time is None or not any(jet.orders[time] for jet in slopes)
        for axis, (low, high) in enumerate(frame.box):
            for jet, slope in slopes.items():
                # u'' + k² u = 0 oscillates.
                if sum(jet.orders) == jet.orders[axis] == 2 and (steady or axis == time):
                    with np.errstate(all="ignore"):
                        square = np.median(np.divide(slopes.get(Jet(jet.unknown, (0,) * len(found)), 0.0), slope))
                    found[axis] = np.fmax(
                        found[axis], np.sqrt(max(0, np.nan_to_num(square, posinf=0))) * frame.half[axis]
                    )
            if axis in rows.term.place.fixed or not rows.term.likeness.fixed_symbols:
                continue
            lines = rows.take(np.repeat(np.arange(min(3, len(rows))), along))
            lines.points[:, axis] = np.resize(np.linspace(low, high, along), len(lines))
            values = np.broadcast_to(linearised(frame, lines, constants, {})[0], len(lines)).reshape(-1, along)
            change = np.diff(np.nan_to_num(values, posinf=0, neginf=0))
            change[np.abs(change) <= 1e-6 * np.abs(change).max()] = 0
            turns = (change[:, 1:] * change[:, :-1] < 0).sum(1).max()
            found[axis] = max(found[axis], np.pi / 2 * turns)
    return found
