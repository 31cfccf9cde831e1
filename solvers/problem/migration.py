"""The source of a model of format 1 or 2, rewritten so that today's reading gives it the meaning it was trained on."""

import io
import re
from itertools import chain, islice
from typing import Any

import numpy as np
import tomli_w

from solvers.errors import InputError
from solvers.io.numbers import Numbers
from solvers.io.spelling import STACKED, plain
from solvers.io.table import HEADER_WITHIN, Sheet, find_header
from solvers.io.textfile import parse_toml
from solvers.problem.problem import Source

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
_BRACKET = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_PRIMED_EXPONENT = re.compile(rf"(\^|\*\*)([-+\s]*(?:[\d.]+(?:[eE][-+]?\d+)?|\w*{_BRACKET}|\w+)(?:\s*')+)")


def migrated(source: Source) -> Source:
    stored = parse_toml(source.text)
    fields = {key.strip().lower(): value for key, value in stored.items()}
    rewritten = {key: _respelled(value) if key not in ("data", "reference") else value for key, value in fields.items()}
    axes, unknowns = _names(fields["domain"]), _names(fields["unknowns"])
    added = {"space": _vector_axes(axes, rewritten), "logarithmic": [], "overlaps": "both"}
    # Where nothing is respelled, the text keeps its comments.
    if rewritten == fields:
        text = tomli_w.dumps(added) + source.text.removeprefix("\ufeff")
    else:
        text = tomli_w.dumps(added | rewritten)
    return Source(source.name, text, {name: _columns_read(old, axes, unknowns) for name, old in source.files.items()})


def _names(entry: Any) -> list[str]:
    return [plain(name).strip() for name in ([entry] if isinstance(entry, str) else entry)]


def _respelled(entry: Any) -> Any:
    """x³⁄₂ was x³ over 2, and the prime of y²' fell on the exponent."""
    if isinstance(entry, dict):
        return {key: _respelled(value) for key, value in entry.items()}
    if isinstance(entry, list):
        return list(map(_respelled, entry))
    if not isinstance(entry, str):
        return entry
    entry = STACKED.sub(lambda found: f"{found[1]}{found[2]} / {found[3]}", entry)
    bracketed = _PRIMED_EXPONENT.sub(r"\1(\2)", plain(entry))
    return entry if bracketed == plain(entry) else bracketed


def _vector_axes(axes: list[str], fields: dict[str, Any]) -> list[str]:
    """Beside the usual ones, lap acted along each axis that no formula named."""
    untimed = [name for name in axes if name != "t"]
    usual = [name for name in untimed if re.fullmatch(r"[xyz]|x_?\d", name, re.IGNORECASE)]
    if not any(name[0] in "xX" for name in usual):
        usual += [name for name in untimed if name.lower() in ("r", "rho", "radius", "theta", "phi")]
    texts = [*_names(fields["equations"]), *_names(fields.get("conditions", []))]
    texts += _names(list(map(str, fields.get("define", {}).values())))
    used = re.findall(r"\w+", " ".join(texts))
    return [name for name in untimed if not usual or name in usual or name not in used]


def _columns_read(text: str, axes: list[str], unknowns: list[str]) -> str:
    """A plain table of just the columns that were read. Units were passed over, and so were all other columns."""
    names = [*axes, *unknowns]

    def columns(cells: list[str]) -> dict[str, int]:
        titles = [re.split(r"[(\[]", plain(cell[:200]))[0].strip(" \t\"'") for cell in cells]
        lowered = [title.lower() for title in titles]
        either_case = [name for name in names if sum(other.lower() == name.lower() for other in names) == 1]
        found = {name: lowered.index(name.lower()) for name in either_case if name.lower() in lowered}
        found |= {name: titles.index(name) for name in names if name in titles}
        return found if found.keys() >= set(axes) else {}

    lines = io.StringIO(text, newline=None)
    head = list(islice(lines, HEADER_WITHIN))
    if (header := find_header(head, lambda cells: len(columns(cells)))) is None:
        raise InputError("a table in it has no header")
    read = columns(header.titles)
    rows = list(Sheet(header, chain(head[header.line :], lines), list(read.values())).rows())
    numbers, places = Numbers(header.separator), np.array([line for line, _ in rows])
    table = [numbers.column([cells[index] for _, cells in rows], places, name).tolist() for name, index in read.items()]
    return "\n".join([",".join(read), *(",".join(map(repr, row)) for row in zip(*table, strict=True))])
