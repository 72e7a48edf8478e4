PYTHON ?= python3
BIN = .venv/bin
FAST_TESTS = tests/photos/test_reading.py tests/sheets tests/storage tests/runtime tests/report tests/cli \
	tests/screening/test_decisions.py tests/screening/test_loading.py tests/test_preprocessing.py
LIGHT_TESTS = $(FAST_TESTS) tests/batch tests/audit tests/ui tests/clinic

.PHONY: run lint test test-fast test-floors test-packaging

run: .venv/app-installed
	$(BIN)/cervix app

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

test: lint
	$(BIN)/mypy
	$(BIN)/pytest

# No torch, browser or server.
test-fast: lint
	$(BIN)/pytest $(FAST_TESTS)

# The oldest releases that pyproject.toml allows, of everything but torch and what needs it.
test-floors: .venv/dev-installed
	$(BIN)/uv venv --clear --python $(BIN)/python build/floors
	$(BIN)/uv pip install --python build/floors --resolution lowest-direct -e ".[test]"
	build/floors/bin/pytest $(LIGHT_TESTS)

# Installs the Space, a wheel and a git URL in a new virtual environment.
test-packaging: .venv/dev-installed
	CERVIX_PACKAGING=1 $(BIN)/pytest -m packaging

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/app-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

# pyfeats asks for opencv-python, which would overwrite the headless build and need libGL.
.venv/dev-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e ".[dev]"
	$(BIN)/pip install --no-deps pyfeats==1.0.1
	touch $@ .venv/app-installed
