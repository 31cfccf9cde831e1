"""A sweep as a table, and as a page with its figures."""

from collections.abc import Sequence

from dashboards.figures.sweep import Line, Panel, families
from dashboards.page import Banner, Block, Page
from dashboards.table import Table
from study.sweep.grid import label
from study.sweep.table import Solved, number_names, rows_of

_MOST_NOTES = 10


def sweep_table(solved: Sequence[Solved]) -> Table:
    names = number_names(solved)
    rows = [
        [
            *map(str, each.case.values()),
            *(
                _measured(*each.numbers.get(name, (None, None))) + " (uncertain)" * (name in each.uncertain)
                for name in names
            ),
            _measured(each.result["error_estimate"], None, digits=2),
            "yes" if each.result["trusted"] else "NO",
        ]
        for each in solved
    ]
    doubted = [each for each in solved if not each.result["trusted"]]
    notes = [f"{label(each.case)}: {' '.join(each.result['reasons'])}" for each in doubted[:_MOST_NOTES]]
    if len(doubted) > _MOST_NOTES:
        notes.append(f"The reasons for the other {len(doubted) - _MOST_NOTES} are in sweep.csv.")
    if not any(each.result.get("outputs") for each in solved) and not names:
        notes.append("To tabulate a quantity, such as a peak or a heat flow, name it in the problem's [outputs].")
    return Table("Cases", [*solved[0].case, *names, "estimated error of the fields", "trusted"], rows, notes)


def sweep_files(problem: str, solved: Sequence[Solved]) -> dict[str, bytes]:
    trusted = sum(each.result["trusted"] for each in solved)
    blocks: list[Block] = [Banner(trusted == len(solved), f"{trusted} of {len(solved)} cases are trusted")]
    if panels := _against_a_constant(solved):
        blocks.append(families("Outputs", "Bars are estimated errors. Hollow points are not trusted.", panels))
    if panels := _curves(solved):
        blocks.append(families("Curves", "A line for each case. Dotted lines are not trusted.", panels, points=False))
    files = Page(f"Sweep of {problem}", [*blocks, sweep_table(solved)]).files()
    del files["cases.csv"]  # sweep.csv has the same, unrounded
    rows = rows_of(solved)
    cells = [["" if value is None else str(value) for value in row.values()] for row in rows]
    return files | {"sweep.csv": Table("", list(rows[0]), cells).csv().encode()}


def _against_a_constant(solved: Sequence[Solved]) -> list[Panel]:
    """Along the constant that has the most values, with a line for each combination of the others."""
    counts = {name: len({each.case[name] for each in solved}) for name in solved[0].case}
    along, groups = max(counts, key=counts.__getitem__), dict[str, list[Solved]]()
    for each in solved:
        others = {name: value for name, value in each.case.items() if name != along and counts[name] > 1}
        groups.setdefault(label(others), []).append(each)

    def line(title: str, cases: list[Solved], name: str) -> Line:
        values, errors = zip(*(each.numbers.get(name, (None, None)) for each in cases), strict=True)
        trusted = [each.result["trusted"] and name not in each.uncertain for each in cases]
        return Line(title, [each.case[along] for each in cases], values, errors, trusted)

    return [Panel(along, name, [line(*group, name) for group in groups.items()]) for name in number_names(solved)]


def _curves(solved: Sequence[Solved]) -> list[Panel]:
    lines: dict[tuple[str, str], list[Line]] = {}
    for each in solved:
        for name, curve in each.curves.items():
            ((axis, ticks),) = curve["axes"].items()
            trusted = [each.result["trusted"] and name not in each.uncertain] * len(ticks)
            lines.setdefault((axis, name), []).append(
                Line(label(each.case), ticks, curve["value"], curve["error"], trusted)
            )
    return [Panel(axis, name, its_lines) for (axis, name), its_lines in lines.items()]


def _measured(value: float | None, error: float | None, digits: int = 6) -> str:
    return "none" if value is None else f"{value:.{digits}g}" + ("" if error is None else f" ± {error:.1g}")
