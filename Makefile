PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint clean

demo: $(READY)
	@$(BIN)/python -m scripts.demo

# Everything is downloaded first, so that the tests themselves talk to 127.0.0.1 alone.
test: $(READY)
	$(BIN)/python -m scripts.tools
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf $(VENV) build dist *.egg-info

$(READY): setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -qq --editable '.[dev]' --config-settings editable_mode=compat
	@touch $@
