PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench clean

demo: .venv/.installed
	$(BIN)/mdpdsl solve models/slippery_grid.mdp

test: .venv/.group-test
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.group-lint .venv/.group-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.group-bench
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv build dist *.egg-info

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q mdpdsl
	touch $@

.venv/.group-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
