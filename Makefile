PYTHON ?= python3
BIN := .venv/bin
# The hub client overflows on a time-out above 24 days, which set-ups with a slow mirror may give.
export HF_HUB_ETAG_TIMEOUT := 600

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/faithsteer run demo --out out/demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
