"""The built-in problems: ordinary problem files, each with a comment on its first line."""

from pathlib import Path


def built_in() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in Path(__file__).with_name("catalog").glob("*.toml")))


def summary(path: Path) -> str:
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
