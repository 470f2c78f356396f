# Each target works alone on a machine with only Python 3.11+ and make. Windows: see the README.
PYTHON ?= python3
VENV ?= .venv
CONFIG ?= quick
LOWEST_TESTS ?= tests/envs
BIN := $(VENV)/bin
KITS := $(VENV)-toolkits
INSTALL := $(PYTHON) scripts/bootstrap.py install
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := $(ONE_THREAD) $(BIN)/python -m pytest
# pip leaves the byte-compiling to each module's first import, so that must be allowed to keep it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train test test-browser test-toolkits test-package test-lowest lint lint-workflows docs \
	test-machines language-model

train: $(VENV)/.train
	$(BIN)/trio-train $(CONFIG) $(ARGS)

test: $(VENV)/.test
	$(PYTEST) -n 2 --ignore tests/package $(ARGS)

test-browser: $(VENV)/.test
	$(PYTEST) tests/browser $(ARGS)

test-toolkits: $(KITS)/.ready
	$(ONE_THREAD) $(KITS)/bin/python -m pytest tests/examples $(ARGS)

test-package: $(VENV)/.test
	$(PYTEST) tests/package $(ARGS)

# Trains on two network namespaces, as on two machines. It needs root and iproute2.
test-machines: $(VENV)/.test
	TRIO_TEST_MACHINES=1 $(PYTEST) tests/training/test_machines.py $(ARGS)

# The oldest PettingZoo and Gymnasium that pyproject.toml allows, ahead of the venv's own.
test-lowest: $(VENV)/.test
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target $(VENV)/lowest \
		pettingzoo==1.25.0 gymnasium==1.1.0
	PYTHONPATH=$(abspath $(VENV))/lowest $(PYTEST) -n 2 $(or $(ARGS),$(LOWEST_TESTS))

# From its cache, mypy can pass code that it refuses on a clean machine.
lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --no-incremental
	$(BIN)/lint-imports

# To read the site with its search: .venv/bin/mkdocs serve
docs: $(VENV)/.docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

# Scores a small real model through a real server, and trains it for a few steps. It downloads 270 MB.
language-model: $(VENV)-models/.ready
	$(ONE_THREAD) $(VENV)-models/bin/python benchmarks/language_model.py $(ARGS)

$(VENV)-models/.ready: pyproject.toml constraints.txt
	$(INSTALL) $(VENV)-models chat,grpo
	touch $@

# actionlint has no wheel, so this one needs micromamba.
lint-workflows: $(VENV)-actionlint/bin/actionlint
	$< .github/workflows/*.yml

$(VENV)-actionlint/bin/actionlint:
	micromamba create --yes --quiet --prefix $(abspath $(VENV))-actionlint --channel conda-forge actionlint

$(VENV)/.train: pyproject.toml constraints.txt
	$(INSTALL) $(VENV) train
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt
	$(INSTALL) $(VENV) train,dask,test,browser-test,lint,docs
	touch $@ $(VENV)/.docs

$(VENV)/.docs: pyproject.toml constraints.txt
	$(INSTALL) $(VENV) docs
	touch $@

# Apart from the other venv, because RLlib holds Gymnasium back.
$(KITS)/.ready: pyproject.toml constraints.txt
	$(INSTALL) $(KITS) toolkits,test
	touch $@
