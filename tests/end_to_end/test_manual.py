"""The manual's examples, as they are printed. Those that start Ray or a server are only parsed; see tests/worker."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer
from scipy.optimize import brentq
from typer.testing import CliRunner

import pinnsmith
from pinnsmith.cli import app
from solvers.problem.load import load_problem

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
ONLY_PARSED = {"search", "sweep", "compare", "landscape", "dashboard", "cluster"}


def blocks(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"))


def commands_in(text):
    lines = re.findall(r"(?m)^(?:\$ )?pinnsmith (\w.*)", text.replace("\\\n", " "))
    return [shlex.split(line, comments=True) for line in lines]


def follow(page, solve_options=()):
    """Save the files that a page names on their first line, and run its commands and its Python."""
    names = {}
    for language, text in blocks(ROOT / page):
        if named := re.match(r"# (\S+\.(?:toml|csv))\b", text):
            Path(named[1]).write_text(text, encoding="utf-8")
        elif language == "python" and "pinnsmith.search(" not in text:
            exec(text, names)
        for command in commands_in(text):
            if command[0] == "search":
                shutil.copy(ROOT / "tests" / "fixtures" / "study.db", "pinnsmith.db")
            if command[0] not in ONLY_PARSED:
                extra = solve_options if command[0] == "solve" else ()
                ended = CliRunner().invoke(app, [*command, *extra], catch_exceptions=False)
                assert ended.exit_code in ((0, 3) if extra else (0,)), (command, ended.output)
    return names


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_every_problem_is_valid_and_every_link_leads_somewhere(page):
    for language, text in blocks(page):
        for name, *arguments in commands_in(text):
            COMMANDS[name].make_context(name, arguments)
        if language == "toml" and "equations = " in text and not re.search(r"(?m)^data = ", text):
            Path("example.toml").write_text(text, encoding="utf-8")
            assert not load_problem("example.toml").doubts
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def test_the_tutorial_gives_the_numbers_that_it_states():
    follow("docs/tutorial.md")
    biot, fourier = 1200 * 0.02 / 45, 45 / (7850 * 470) * 60 / 0.02**2
    root = brentq(lambda z: z * np.tan(z) - biot, 0, 1.5)
    middle = 320 + 580 * 4 * np.sin(root) / (2 * root + np.sin(2 * root)) * np.exp(-(root**2) * fourier)
    assert f"is at {middle:.0f} K" in (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    assert pinnsmith.load("result")(x=0, t=60) == pytest.approx(middle, abs=0.5)
    assert pinnsmith.load("inverse").result["inferred"]["h"] == pytest.approx(1200, rel=0.01)
    assert Path("winner/recipe.toml").exists()


def test_the_page_of_commands_names_every_command_and_every_key_of_a_result():
    follow("docs/commands.md")
    text = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"| `{name}" not in text] == []
    assert [key for key in json.loads(Path("result/result.json").read_text()) if f"`{key}`" not in text] == []


def test_the_python_page_runs():
    assert follow("docs/python.md")["solution"].trusted


def test_the_readme_runs_on_a_small_budget():
    Path("burgers.toml").write_text(next(text for language, text in blocks(PAGES[0]) if language == "toml"))
    follow("README.md", ["--budget", "0.3"])
    assert list(Path().glob("*/report.html"))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(name):
    assert "Example" in CliRunner().invoke(app, [name, "--help"]).output
