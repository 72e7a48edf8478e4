PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test test-packaging

run: .venv/app-installed
	$(BIN)/cervix app

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# Builds a wheel and a Space, each in a new virtual environment.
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
