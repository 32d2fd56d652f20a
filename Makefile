PYTHON ?= python3
VENV ?= .venv
KUBECTL ?= kubectl
RELEASE_URL ?=

# The unit tests must take this percentage of the branches in each of the packages that need no server.
UNIT_FLOOR := 85
# They must also catch this percentage of the mutants.
MUTANT_FLOOR := 85

BIN := $(VENV)/bin
READY := $(VENV)/.ready
# Only kubernetes.aio uses these, and the archives leave it out.
UNUSED := aiohappyeyeballs aiohttp aiohttp-retry aiosignal async-timeout attrs frozenlist multidict propcache yarl

.PHONY: demo unit unit-coverage test coverage faults mutate lint bench dist check-tag release index krew-install lock venv clean

demo: $(READY)
	@$(BIN)/python -m scripts.demo

unit: $(READY)
	$(BIN)/pytest -q --ignore tests/e2e $(ARGS)

unit-coverage: $(READY)
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q --ignore tests/e2e
	$(BIN)/coverage combine -q
	$(BIN)/python -m scripts.branches $(UNIT_FLOOR) core workflows impact checks migrate/plan

test: $(READY) $(BIN)/uv
	$(BIN)/python -m scripts.prepare
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

coverage: $(READY) $(BIN)/uv
	$(BIN)/python -m scripts.prepare
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -n 3 --dist worksteal $(ARGS)
	$(BIN)/coverage combine -q
	$(BIN)/coverage report

faults:
	FAULT_SEEDS=300 $(MAKE) test ARGS=tests/e2e/test_fault_seeds.py

mutate: $(READY) $(BIN)/mutmut
	$(BIN)/python -m scripts.mutate --floor $(MUTANT_FLOOR) $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(READY)
	$(BIN)/python -m scripts.bench $(ARGS)

dist: $(BIN)/uv
	rm -rf dist
	$(BIN)/python -m scripts.dist dist --release-url '$(RELEASE_URL)'

check-tag:
	$(PYTHON) -m scripts.release check-tag

release: check-tag $(BIN)/uv
	$(BIN)/python -m scripts.release build $(ARGS)

index:
	$(PYTHON) -m scripts.release index

krew-install: $(BIN)/uv
	@$(KUBECTL) krew version >/dev/null || { echo 'Install krew first, or run: pipx install .'; exit 1; }
	rm -rf build/krew
	$(BIN)/python -m scripts.dist build/krew --this-machine
	@$(KUBECTL) krew uninstall safelabel 2>/dev/null || true
	KREW_NO_UPGRADE_CHECK=1 $(KUBECTL) krew install --manifest build/krew/safelabel.yaml --archive build/krew/*.tar.gz

lock: $(BIN)/uv
	$(BIN)/uv pip compile setup.cfg --quiet --upgrade --python-version 3.10 --generate-hashes --no-annotate \
		--custom-compile-command 'make lock' $(UNUSED:%=--no-emit-package %) --output-file requirements.lock

venv: $(READY)

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install -qq 'uv>=0.13,<0.14'

# scripts/mutate.py calls functions that mutmut may change in any minor release.
$(BIN)/mutmut: | $(BIN)/pip
	$(BIN)/pip install -qq 'mutmut>=3.10,<3.11'

$(READY): setup.cfg pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -qq --editable '.[dev]' --config-settings editable_mode=compat
	@touch $@
