"""The built-in problems: ordinary problem files, each with a comment on its first line."""

import json
from pathlib import Path

from solvers.errors import InputError

_BLANK = Path(__file__).with_name("blank.toml")


def built_in() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in Path(__file__).with_name("catalog").glob("*.toml")))


def summary(path: Path) -> str:
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def starter(target: Path, name: str | None) -> dict[Path, str]:
    """The files of a new problem, blank or like a built-in one. Data files are named after the new problem."""
    if name is None:
        return {target: _BLANK.read_text(encoding="utf-8")}
    original = built_in().get(name.lower())
    if original is None:
        raise InputError(f"there is no built-in problem {name}", hint=f"Choose from {', '.join(built_in())}.")
    text, files = original.read_text(encoding="utf-8"), {}
    for table in original.parent.glob(f"{original.stem}.*.csv"):
        copy = target.with_name(target.stem + table.name.removeprefix(original.stem))
        files[copy] = table.read_text(encoding="utf-8")
        note = "  # remove this line if you change the problem" * table.name.endswith(".expected.csv")
        text = text.replace(f'"{table.name}"', json.dumps(copy.name, ensure_ascii=False) + note)
    return {target: text.replace("\n[exact]", "\n# Remove this table if you change the problem.\n[exact]")} | files
