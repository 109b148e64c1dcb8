# Every target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock

.PHONY: demo install test test-slow test-lowest lint lock benchmark benchmark-peers

demo: install
	$(BIN)/truthlab audit ucb-second-price --out out
	$(BIN)/truthlab replay out/witness-ex_post_ic-smallest.toml --out out

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(PIP) -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) -e ".[dev]"
	touch $@

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -q

test-slow: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -q -m slow

# The oldest versions that pyproject.toml allows, with current test tools. TESTS holds arguments for pytest.
TESTS ?= -n auto --dist worksteal
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip compile pyproject.toml --extra cluster --extra dashboard --extra parquet \
		--python $(LOWEST) --resolution lowest-direct --quiet -o $(LOWEST)/versions.txt
	$(LOWEST)/bin/uv pip install --python $(LOWEST) --quiet --constraint $(LOWEST)/versions.txt -e ".[dev]"
	$(LOWEST)/bin/pytest -q $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ROWS=all adds the long rows.
benchmark: install
	$(BIN)/python benchmarks/beside_release.py $(ROWS)

benchmark-peers: install
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/python benchmarks/performance.py

lock: install
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --quiet -o requirements.lock
