"""A model's fields, their difference from what is known, and the residual, in the form that suits the axes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from dashboards.figures.fields import Panel, fields
from dashboards.figures.lines import Lines
from dashboards.figures.maps import Map
from dashboards.picture import Picture
from pinnsmith.pages.cells import boxes_in, uncertainty
from pinnsmith.pages.known import MOST_SERIES, Band, known_values, overlays
from pinnsmith.pages.motion import motion_of, motion_pictures
from pinnsmith.pages.slices import PROFILE_POINTS, Slice, cut, slices_of, titled, words
from pinnsmith.pages.survey import Survey, along
from solvers.cells.model import cells_of
from solvers.export.vectors import vectors_of
from solvers.model.model import Model
from solvers.problem.algebra.probe import evaluate
from solvers.problem.problem import Array, Samples
from solvers.reference import reference_for

MOST_FIELDS = 6
_RESIDUAL = "The size of left side minus right side, in the equation's own units. It is zero for the true solution."


def field_pictures(model: Model) -> dict[str, Picture]:
    views = FieldViews(model)
    return {"solution": views.solution(), "residual": views.residual()}


class FieldViews:
    def __init__(
        self, model: Model, band: Band | None = None, misfit: Mapping[str, Mapping] | None = None, mode: int = 0
    ) -> None:
        self.model, self.problem, self.band, self._misfit = model, model.problem, band, misfit or {}
        self.cells, self._mode = cells_of(model), mode
        self.singular = self.cells.accuracy.singular if self.cells else {}
        self.survey = Survey(model)
        self.slices, self.held = slices_of(self.survey)
        self.unknowns = range(min(len(self.problem.unknowns), MOST_FIELDS))

    def details(self) -> dict[str, Picture]:
        """What follows the solution on a page, as far as it has something to show."""
        found = {
            **({} if self.model.modes else self.motions()),
            "profiles": self._profiles(),
            "measurements": self.measurements(),
            **self._reference(),
            "uncertainty": self._uncertainty(),
            # Cells meet their equations nearly exactly within, so their residual says little of the error.
            "residual": None if self.cells else self.residual(),
        }
        return {name: picture for name, picture in found.items() if picture}

    def solution(self) -> Picture:
        parts = self._panels()
        banded = self.band and any(isinstance(part, Lines) for part in parts)
        caption = "The model's answer." + " A band spans two standard errors." * bool(banded)
        caption += " At a cross the field grows without bound, and leaves the colour scale." * bool(self.singular)
        return fields("Solution", caption + self._remarks, parts)

    def shapes(self) -> list[Panel]:
        """The deformed body, if the fields are its displacement, and else the fields."""
        moving = [vector for vector in vectors_of(self.problem) if vector.displacement]
        named = f"mode {self._mode}" if self._mode else ""
        deformed = moving and motion_of(self.problem, moving[0], self.slices, self._values, named)[0]
        return deformed or self._panels()

    def _panels(self) -> list[Panel]:
        problem, parts = self.problem, list[Panel]()
        for unknown in self.unknowns:
            axes = [axis for axis in range(len(problem.axes)) if axis not in problem.lacking.get(unknown, ())]
            if len(axes) == 1:
                parts.append(self._along(axes[0], unknown, [self._focus]))
                continue
            maps = self._maps(
                self._name(unknown), [each[unknown] for each in self._values], least=self._negligible(unknown)
            )
            at, pairs = self.singular.get(unknown), zip(maps, self.slices, strict=True)
            parts += [replace(each, singular=np.take(at, list(on.lines))) for each, on in pairs] if at else maps
        for unknown, (real, imaginary) in enumerate(pairwise(problem.unknowns[:MOST_FIELDS])):
            if real.startswith("re_") and imaginary == f"im_{real[3:]}":
                name, sizes = f"|{real[3:]}|", [np.hypot(*each[unknown : unknown + 2]) for each in self._values]
                parts += self._maps(name, sizes) if len(problem.axes) > 1 else [self._lines(name, {"": sizes[0]})]
        return parts

    def _name(self, unknown: int) -> str:
        return titled(self.problem, self.problem.unknowns[unknown]) + f", mode {self._mode}" * bool(self._mode)

    def _lines(self, name: str, values: Mapping[str, Array], log: bool = False) -> Lines:
        """For a problem of one axis."""
        return Lines(titled(self.problem, self.problem.axes[0].name), name, self.slices[0].lines[0], values, log=log)

    def motions(self) -> dict[str, Picture]:
        return motion_pictures(self.problem, self.slices, self._values, self._remarks)

    def measurements(self) -> Picture | None:
        if (data := self.problem.data) is None:
            return None
        measured = np.flatnonzero(np.isfinite(data.values).any(0))[:MOST_FIELDS]
        parts: list[Panel] = []
        for unknown in measured.tolist():
            left_out = self._misfit.get(self.problem.unknowns[unknown], {}).get("left_out", ())
            parts += overlays(self.model, data, unknown, "measured", self.band, left_out)
        caption = (
            f"The measurements (circles, {MOST_SERIES} series at most) over the model, and their misfit. "
            f"{'A band spans two standard errors. ' * bool(self.band)}"
            "Noise scatters round zero; a pattern means that the equations or the sensor miss something."
        )
        return fields("Measurements", caption, parts) if parts else None

    @cached_property
    def _values(self) -> list[Array]:
        return [part.of(self.model.values) for part in self.slices]

    @property
    def _focus(self) -> dict[int, float]:
        return dict(enumerate(self.survey.focus))

    @property
    def _remarks(self) -> str:
        remarks = f" Every slice is at {words(self.problem, self.held)}." * bool(self.held)
        remarks += " This is mode 1." * bool(self.model.modes)
        if (coverage := self.model.coverage) < 1 - 1e-9:
            remarks += f" Training covered {coverage:.0%} of the time range; later times repeat its last state."
        if max(len(self.problem.unknowns), len(self.problem.equations)) > MOST_FIELDS:
            remarks += f" The first {MOST_FIELDS} are shown."
        return remarks

    def _maps(self, name: str, grids: Sequence[Array], log: bool = False, least: float = 0) -> list[Map]:
        """On one colour scale, which reaches at least to ±`least` for values that are smaller."""
        tiny = least and all(np.nan_to_num(np.abs(grid)).max() < least for grid in grids)
        peers = [np.array([-least, least])] if tiny else grids
        return [
            Map(name, part.plane, grid, part.where, log, peers) for part, grid in zip(self.slices, grids, strict=True)
        ]

    def _negligible(self, unknown: int) -> float:
        """A component that is zero must not have its rounding drawn as a pattern."""
        others = [list(vector.unknowns) for vector in vectors_of(self.problem) if unknown in vector.unknowns]
        return 1e-4 * max(np.nan_to_num(np.abs(each[others[0]])).max() for each in self._values) if others else 0

    def _along(self, index: int, unknown: int, places: Sequence[dict[int, float]], named: bool = False) -> Lines:
        """One line of an unknown along an axis for each place."""
        problem, count = self.problem, len(self.slices[0].points) if len(self.problem.axes) == 1 else PROFILE_POINTS
        cuts = [cut(problem, [index], place, count, words(problem, place) * named) for place in places]
        values = {line.where: line.of(self.model.values)[unknown] for line in cuts if len(line.points)}
        bands = {line.where: 2 * line.of(self.band)[unknown] for line in cuts if self.band and len(line.points)}
        axis, name = problem.axes[index], self._name(unknown)
        return Lines(titled(problem, axis.name), name, cuts[0].lines[index], values, {}, bands, log_x=axis.logarithmic)

    def _profiles(self) -> Picture | None:
        """With one axis of space, lines tell more than colours. With more, time is what the maps show least of."""
        problem = self.problem
        if len(problem.axes) == 2 and len(problem.space) < 2:
            (index,) = problem.space or list(self.slices[0].lines)[:1]
            places = [{1 - index: value} for value in along(problem.axes[1 - index], np.linspace(0, 1, MOST_SERIES))]
            caption = f"The fields along {problem.axes[index].name} at {MOST_SERIES} values of the other axis."
        elif len(problem.axes) > 2 and problem.time is not None:
            index, places = problem.time, [{axis: at for axis, at in self._focus.items() if axis != problem.time}]
            caption = f"The fields in time, at the place where {problem.unknowns[0]} is most extreme."
        else:
            return None
        parts = [self._along(index, each, places, named=True) for each in self.unknowns if each not in problem.lacking]
        return fields("Profiles", caption, parts) if parts else None

    def _reference(self) -> dict[str, Picture]:
        if (reference := reference_for(self.problem)) is None:
            return {}
        problem, lines, maps = self.problem, list[Panel](), list[Panel]()
        exact = reference.kind == "exact" and len(problem.axes) > 1
        for unknown in self.unknowns:
            if exact:
                pairs = zip(self.slices, self._values, strict=True)
                gaps = [np.abs(values[unknown] - _exactly(part, unknown)) for part, values in pairs]
                maps += self._maps(f"difference in {problem.unknowns[unknown]}", gaps, log=True)
            else:
                lines += overlays(self.model, reference.samples, unknown, "reference")
                maps += self._differences(reference.samples, unknown)
        beside = f"The reference ({reference.kind}) as circles over the model, and its difference from the model."
        source = f"exact solution.{self._remarks}" if exact else "reference, at each of the reference's points."
        pictures = {"Reference": (beside, lines), "Difference": (f"The size of the difference from the {source}", maps)}
        return {title.lower(): fields(title, caption, parts) for title, (caption, parts) in pictures.items() if parts}

    def _differences(self, samples: Samples, unknown: int) -> list[Map]:
        """A dot for each of the reference's points, if they spread over the problem's two axes."""
        points, values = known_values(samples, unknown)
        if len(self.problem.axes) != 2 or min(len(np.unique(column)) for column in points.T) <= MOST_SERIES:
            return []
        with np.errstate(all="ignore"):
            gaps = np.abs(self.model.values(points)[:, unknown] - values)
        (part,), name = self.slices, f"difference in {self.problem.unknowns[unknown]}"
        return [Map(name, part.plane, gaps, log=True, points=points[:, list(part.lines)])]

    def _uncertainty(self) -> Picture | None:
        """With the cells, if there are any. Along one axis, a band is drawn round the solution instead."""
        problem, cells = self.problem, self.cells
        size = self.band or (partial(uncertainty, cells) if cells else None)
        if size is None or (len(problem.axes) == 1 and not cells):
            return None
        sizes, boxes = (
            [part.of(size) for part in self.slices],
            [boxes_in(cells, on) if cells else None for on in self.slices],
        )
        parts: list[Panel] = []
        if len(problem.axes) == 1 and boxes[0] is not None:
            named = {problem.unknowns[unknown]: sizes[0][unknown] for unknown in self.unknowns}
            parts.append(replace(self._lines("uncertainty", named, log=True), borders=np.unique(boxes[0])))
        for unknown in self.unknowns if not parts else ():
            maps = self._maps(f"± {problem.unknowns[unknown]}", [each[unknown] for each in sizes], log=True)
            parts += [replace(each, boxes=outlines) for each, outlines in zip(maps, boxes, strict=True)]
        caption = "Roughly how far each field may be off at each place, in its own unit."
        caption += " Lines part the cells: each has its own small network, and they split where that pays." * bool(
            cells
        )
        return fields("Cells and uncertainty" if cells else "Uncertainty", caption + self._remarks, parts)

    def residual(self) -> Picture:
        sizes = [np.abs(part.of(self.model.residuals))[:MOST_FIELDS] for part in self.slices]
        names = [f"equation {number + 1}" for number in range(len(sizes[0]))]
        if len(self.problem.axes) > 1:
            maps = [self._maps(name, [each[index] for each in sizes], log=True) for index, name in enumerate(names)]
            return fields("Residual", _RESIDUAL + self._remarks, [part for row in maps for part in row])
        lines = self._lines("residual", dict(zip(names, sizes[0], strict=True)), log=True)
        return fields("Residual", _RESIDUAL + self._remarks, [lines])


def _exactly(part: Slice, unknown: int) -> Array:
    assert part.problem.exact
    field = part.problem.exact[unknown]
    return part.of(lambda points: evaluate(field, points)[:, None])[0]
