"""A table of text, written for a terminal, Markdown, a spreadsheet or LaTeX. Whatever a cell holds stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

TERMINAL_WIDTH = 110
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{character: f"{{{character}}}" for character in "[]*"},  # the \\ before a row would take them as its option
}


def printable(text: str) -> str:
    """Control characters, line ends among them, spelled out."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return printable(text).translate(str.maketrans(_LATEX))


def _spreadsheet(text: str) -> str:
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return "'" * is_formula + printable(text)


@dataclass(frozen=True)
class Table:
    """Without columns, its rows are pairs of a label and a value."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def _grid(self, escape: Callable[[str], str]) -> list[list[str]]:
        return [[escape(cell) for cell in row] for row in [self.columns, *self.rows] if row and self.rows]

    def text(self) -> str:
        grid = self._grid(printable)
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in grid]
        notes = [textwrap.fill(printable(note), TERMINAL_WIDTH, break_on_hyphens=False) for note in self.notes]
        return "\n".join([printable(self.title), *lines, *(textwrap.indent(note, "  ") for note in notes)])

    def markdown(self) -> str:
        grid = self._grid(_markdown)
        if self.columns:
            lines = [f"| {' | '.join(row)} |" for row in grid]
            lines[1:1] = ["|---" * len(self.columns) + "|"] if grid else []
        else:
            lines = [f"- {label}: {value}" for label, value in grid]
        parts = [f"## {_markdown(self.title)}", "\n".join(lines), *map(_markdown, self.notes)]
        return "\n\n".join(filter(None, parts))

    def csv(self) -> str:
        out = io.StringIO()
        rows = [[_spreadsheet(cell) for cell in row] for row in [self.columns, *self.rows] if row]
        csv.writer(out, lineterminator="\n").writerows(rows)
        return out.getvalue()

    def latex(self) -> str:
        """Needs no package."""
        grid = self._grid(_latex)
        rows = [" & ".join(row) + r" \\" for row in grid]
        rows[1:1] = [r"\hline"] if self.columns else []
        caption = _latex(" ".join([f"{self.title}.", *self.notes]))
        tabular = [rf"\begin{{tabular}}{{{'l' * len(grid[0]) if grid else ''}}}", r"\hline", *rows, r"\hline"]
        # The box keeps a table that is wider than the text in the middle of the page.
        body = [r"\smallskip\makebox[\linewidth]{%", *tabular, r"\end{tabular}}"] if grid else []
        return "\n".join([r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}", *body, r"\end{table}"])
