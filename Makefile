# Every target sets up what it needs. The machine must have Python 3.11, make and git.
PYTHON ?= $(shell python3.11 -c 'import sys; print(sys.executable)' 2>/dev/null || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
EXTRAS := airflow,dagster,duckdb,postgres,snowflake,bigquery,mcp,demo

.PHONY: demo setup test quick lint programs constraints

demo: .venv/.demo
	$(BIN)/dw demo $(ARGS)

setup: .venv/.setup

test: lint programs
	$(BIN)/pytest

quick: .venv/.setup
	$(BIN)/pytest -m "not slow" -n 2

lint: .venv/.setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

programs:
	@sh scripts/install-programs.sh

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --python $(BIN)/python \
		pyproject.toml --all-extras --group test -o constraints/main.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/.demo: pyproject.toml constraints/main.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python -c constraints/main.txt -e ".[airflow,demo]"
	@touch $@

.venv/.setup: pyproject.toml constraints/main.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python -c constraints/main.txt -e ".[$(EXTRAS)]" --group test
	$(BIN)/python -m compileall -q src
	@touch $@ .venv/.demo
