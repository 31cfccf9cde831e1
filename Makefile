# Ray has no build for a newer Python yet.
PYTHON ?= python$(shell cat .python-version)
VENV := .venv
BIN := $(VENV)/bin

.PHONY: search reproduce test lint

# A search of the hybrid (Adam, rescue, Gauss-Newton) on Allen-Cahn, on SQLite and a private Ray. Run it again to resume.
search: $(VENV)/installed
	$(BIN)/pinnsmith search allen-cahn --space hybrid-newton --trials 56 --budget 3

# The published study of the hybrid, claim by claim; see docs/reproduction.md. Run it again to resume.
reproduce: $(VENV)/installed
	$(BIN)/python -m benchmarks.reproduction

test: $(VENV)/installed
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
