# Runs the README's test command, as a new user would, on each system.
name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      CPU_ONLY: "1" # on Linux, leaves out several GB of CUDA libraries
      PY_PYTHON: "3.11" # on Windows, `py` would otherwise take the newest Python that it finds
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: |
            pyproject.toml
            constraints.txt
      - if: runner.os != 'Windows'
        run: make test
      - if: runner.os == 'Windows'
        run: py scripts\bootstrap.py test
