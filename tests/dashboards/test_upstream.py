"""Fails when a release of optuna-dashboard changes what dashboards/upstream.py relies on."""

import re

from dashboards.upstream import EDITS, FOLDER, SCRIPT
from tests.support.harness import ROOT


def test_each_edit_of_the_script_finds_its_place():
    script = (FOLDER / "public" / "bundle.js").read_text(encoding="utf-8")
    found = {name: len(re.findall(pattern, script)) for name, (pattern, _) in EDITS.items()}
    twice = "a name counts at once", "the open study's facts are shown", "and fit on one page"
    thrice = "a refusal gives its reason", "axes name the value"
    assert found == dict.fromkeys(EDITS, 1) | dict.fromkeys(twice, 2) | dict.fromkeys(thrice, 3)
    assert (FOLDER / "index.html").read_text().count(SCRIPT) == 1


def test_no_other_file_imports_optuna_dashboard():
    packages = "pinnsmith", "worker", "study", "dashboards"
    files = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    assert [path.name for path in files if "optuna_dashboard" in path.read_text()] == ["upstream.py"]
