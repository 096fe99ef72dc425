# Every target sets up what it needs in $(VENV). Only Python 3.11+ and make are required.
PYTHON ?= python3
VENV ?= .venv
# For example: make test PIP_FLAGS="-c .ci/constraints.txt"
PIP_FLAGS ?=
# A worker that runs out of tests takes some of the other's.
WORKERS ?= -n 2 --dist worksteal
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-stack calibrate lint docs bench reports

demo: $(VENV)/.installed
	$(BIN)/bayes-compare run motorcycle --out demo

test: $(VENV)/.installed-test
	$(BIN)/pytest $(WORKERS)

test-slow: $(VENV)/.installed-peers
	$(BIN)/pytest $(WORKERS) -m "slow and not calibration"

# The tests of any tier that depend on the versions of Python, PyMC or ArviZ.
test-stack: $(VENV)/.installed-peers
	$(BIN)/pytest $(WORKERS) -m "stack and not calibration"

# It resumes. To narrow it: make calibrate DESIGNS="plain-*,unstated-welch" METHODS=evidence SETS=200
# Unless it is narrowed, the tests of this tier run first.
calibrate: $(VENV)/.installed-test
	$(if $(DESIGNS)$(METHODS)$(SETS),,$(BIN)/pytest $(WORKERS) -q -m calibration)
	@$(BIN)/python benchmarks/calibrate.py --designs "$(DESIGNS)" --methods "$(METHODS)" $(if $(SETS),--sets $(SETS))

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual, as build/manual/index.html. A broken link is an error.
docs: $(VENV)/.installed-dev
	$(BIN)/mkdocs build

# Run it on an idle machine. UCI=FOLDER, CREDIT=FILE, NIST=FOLDER and LIDAR=FILE add the rows on those data.
# It has an environment of its own, for the peers' libraries.
bench:
	$(PYTHON) -m venv $(VENV)-bench
	$(VENV)-bench/bin/pip install --quiet -e ".[bench]"
	$(VENV)-bench/bin/python benchmarks/peers.py $(if $(UCI),--uci $(UCI)) $(if $(LIDAR),--lidar $(LIDAR))
	$(VENV)-bench/bin/python benchmarks/commands.py
	$(if $(UCI),$(VENV)-bench/bin/python benchmarks/waits.py $(UCI) $(if $(CREDIT),--credit $(CREDIT)) $(if $(NIST),--nist $(NIST)))
	$(VENV)-bench/bin/python benchmarks/million.py
	$(VENV)-bench/bin/python benchmarks/scaling.py
	$(VENV)-bench/bin/python benchmarks/mixed_models.py
	$(VENV)-bench/bin/python benchmarks/r_tables.py

# It resumes. STUDIES="hessians lessons" rebuilds only those, and TABLES=FOLDER gives against-the-field real data.
reports: $(VENV)/.installed-peers
	$(BIN)/python docs/_build/reports.py $(STUDIES) $(if $(TABLES),--tables $(TABLES))

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_FLAGS) -e .
	touch $@

$(VENV)/.installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_FLAGS) -e ".[test]"
	touch $@ $(VENV)/.installed

$(VENV)/.installed-peers: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_FLAGS) -e ".[test,peers]"
	touch $@ $(VENV)/.installed $(VENV)/.installed-test

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_FLAGS) -e ".[dev]"
	touch $@ $(VENV)/.installed $(VENV)/.installed-test
