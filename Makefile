# Each target works alone on a machine with only Python 3.11+ and make.
PYTHON ?= python3
VENV ?= .venv
CONFIG ?= quick
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest

.PHONY: train test test-browser test-toolkits test-package test-lowest lint

train: $(VENV)/.train
	$(BIN)/trio-train $(CONFIG) $(ARGS)

test: $(VENV)/.test
	$(PYTEST) -n 2 --ignore tests/browser --ignore tests/toolkits --ignore tests/package $(ARGS)

test-browser: $(VENV)/.test
	$(PYTEST) tests/browser $(ARGS)

test-toolkits: $(VENV)/.toolkits
	$(PYTEST) -n 2 tests/toolkits $(ARGS)

test-package: $(VENV)/.test
	$(PYTEST) tests/package $(ARGS)

# The oldest PettingZoo and Gymnasium that pyproject.toml allows, ahead of the venv's own.
test-lowest: $(VENV)/.test
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target $(VENV)/lowest \
		pettingzoo==1.25.0 gymnasium==1.1.0
	PYTHONPATH=$(abspath $(VENV))/lowest $(PYTEST) -n 2 $(or $(ARGS),tests/core tests/fronts)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.train: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[train]"
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[train,dask,test,browser-test,lint]"
	touch $@

$(VENV)/.toolkits: $(VENV)/.test
	$(INSTALL) ".[train,toolkits]"
	touch $@
