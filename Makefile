PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test oldest lint gallery reference

demo: .venv/.base
	$(BIN)/gpverify demo

test: .venv/.dev
	$(BIN)/pytest -n auto -q

oldest: .venv/.base
	$(BIN)/pip install -q uv
	$(BIN)/uv venv -q --clear --python 3.11 build/oldest
	$(BIN)/uv pip install -q --python build/oldest --resolution lowest-direct -e ".[suite]"
	build/oldest/bin/pytest -q

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gallery: .venv/.dev
	$(BIN)/python certificates/regenerate.py

reference: .venv/.dev
	$(BIN)/python docs/reference.py

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
