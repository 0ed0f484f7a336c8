PYTHON ?= python3
BIN := .venv/bin
EXAMPLES := $(wildcard examples/data/*.*)

.PHONY: demo test test-oldest lint wheel-check benchmark

demo: .venv/.installed
	mkdir -p build
	$(BIN)/ibdtool train examples/data/cohort.csv --label status --case IBD -o build/rf.joblib
	$(BIN)/ibdtool predict --model build/rf.joblib examples/data/sample.csv

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The wheel, installed without the development extras and used outside the checkout.
wheel-check: .venv/.installed
	bash .ci/check-wheel

# The tests, on the lowest version of each dependency that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv --clear build/oldest
	sed -n '/^dependencies/,/^]/p;/^cluster/p' pyproject.toml | grep -o '[a-z0-9-]*\(\[[a-z]*\]\)\?>=[0-9.]*' | sed 's/\[.*\]//;s/>=/==/' >build/oldest.txt
	build/oldest/bin/python -m pip install --quiet --constraint build/oldest.txt --editable '.[test]'
	build/oldest/bin/pytest -n 2 --dist loadfile

benchmark: .venv/.installed-dev
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml $(EXAMPLES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q ibdtool
	touch $@

.venv/.installed-dev: pyproject.toml $(EXAMPLES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q ibdtool
	touch $@ .venv/.installed
