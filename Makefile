# Every target installs what it needs into .venv first.
PYTHON ?= python3
# The newest Python that our Numba supports: a version, or the path of an interpreter.
NEWEST_PYTHON ?= 3.15
BIN := .venv/bin
LOWEST := .venv/lowest
NEWEST := .venv/newest
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock
UV := $(BIN)/uv --quiet
PYTEST := pytest -n auto --dist worksteal -q

.PHONY: demo install test test-integration test-slow test-newest test-lowest lint lock benchmark benchmark-peers

demo: install
	$(BIN)/truthlab audit ucb-second-price --out out
	$(BIN)/truthlab replay out/witness-ex_post_ic-smallest.toml --out out

install: .venv/installed

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | .venv/pyvenv.cfg
	$(PIP) -e .
	touch $@

# uv installs these many packages several times as fast as pip.
.venv/installed-dev: pyproject.toml requirements.lock | .venv/pyvenv.cfg
	$(PIP) uv
	$(UV) pip install --python .venv --constraint requirements.lock -e ".[dev]"
	touch .venv/installed $@

# TESTS holds further arguments for pytest, such as a folder.
test: .venv/installed-dev
	$(BIN)/$(PYTEST) $(TESTS)

test-integration: .venv/installed-dev
	$(BIN)/$(PYTEST) -m "integration and not slow" $(TESTS)

test-slow: .venv/installed-dev
	$(BIN)/$(PYTEST) -m slow $(TESTS)

# The model's tests, on the newest Python and the newest versions that pyproject.toml allows.
test-newest: .venv/installed-dev
	$(UV) venv --clear --python $(NEWEST_PYTHON) $(NEWEST)
	$(UV) pip install --python $(NEWEST) --upgrade -e . hypothesis pytest pytest-xdist
	$(NEWEST)/bin/$(PYTEST) $(or $(TESTS),tests/model tests/api/test_model.py)

# The oldest versions that pyproject.toml allows, with current test tools.
test-lowest: .venv/installed-dev
	$(UV) venv --clear --python $(BIN)/python $(LOWEST)
	$(UV) pip compile pyproject.toml --extra cluster --extra dashboard --extra parquet \
		--python $(LOWEST) --resolution lowest-direct -o $(LOWEST)/versions.txt
	$(UV) pip install --python $(LOWEST) --constraint $(LOWEST)/versions.txt -e ".[dev]"
	$(LOWEST)/bin/$(PYTEST) -m "not slow" $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ROWS=all adds the long rows, and BESIDE=<commit> a column for that commit.
benchmark: install
	$(BIN)/python benchmarks/speed.py $(ROWS) $(if $(BESIDE),--beside $(BESIDE))

benchmark-peers: .venv/installed-dev
	$(BIN)/python benchmarks/performance.py

lock: | .venv/pyvenv.cfg
	$(PIP) uv
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" -o requirements.lock
