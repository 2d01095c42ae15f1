# Every target sets up what it needs. The machine must have Python 3.11, make and git.
# The system's own build comes first, as it is optimised and one that pyenv compiled is not.
WHERE_IS_PYTHON := -c 'import ensurepip, sys; print(sys.executable)' 2>/dev/null
PYTHON ?= $(shell /usr/bin/python3.11 $(WHERE_IS_PYTHON) || python3.11 $(WHERE_IS_PYTHON) || echo python3)
# Tests write many small databases, so they do that in memory where 8 GB of it are free.
IN_MEMORY := $(shell df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 8000000 { print "TMPDIR=/dev/shm" }')
# DuckDB is quicker with this allocator, which Debian's Redis brings along.
JEMALLOC := $(addprefix LD_PRELOAD=,$(firstword $(wildcard /usr/lib/*/libjemalloc.so.2)))
# Otherwise each process that a test starts may compile dw-gate anew.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
PIN := $(BIN)/uv pip compile --quiet --no-header --no-annotate --python $(BIN)/python
EXTRAS := airflow,dagster,duckdb,postgres,snowflake,bigquery,databricks,mcp,serve,apprise,demo
# Airflow 2 also pins SQLAlchemy 1.4, so the store's tests run there too.
ON_AIRFLOW_2 := tests/airflow tests/core/store tests/core/workflows/test_loop.py \
	--ignore=tests/airflow/test_demo.py --ignore=tests/airflow/test_stories.py --ignore=tests/airflow/test_month.py
# The core runs in two halves, or it would end long after the rest.
CORE_2 := $(addprefix tests/core/,store values views warehouse web workflows)
# The rules, and one fault from check to receipt. What is left out plays through many days of checks.
QUICK := $(addprefix tests/core/,approvals baselines checks config dbt extension github incidents lineage notify repairs \
	review serve store views warehouse web cli/test_commands.py workflows/test_gate.py workflows/test_loop.py) tests/project
# The longest come first.
LANES := test-airflow test-core-1 test-core-2 test-airflow-2 test-dagster test-airflow-3-1 test-prefect

.PHONY: demo setup test test-core $(LANES) test-versions quick lint programs snapshots constraints

demo: .venv/.demo
	$(BIN)/dw demo $(ARGS)

setup: .venv/.setup

# Three lanes at a time fill two cores, as the orchestrators' tests spend much of their time waiting.
test: .venv/.setup .venvs/prefect/.setup programs .venvs/airflow2/.setup .venvs/bigquery/.setup .venvs/fakesnow/.setup .venvs/sail/.setup
	@$(IN_MEMORY) $(MAKE) --no-print-directory --keep-going --jobs=3 lint $(LANES)

test-airflow: .venv/.setup .venvs/airflow2/.setup .venvs/fakesnow/.setup
	$(BIN)/pytest -q tests/airflow

test-airflow-2: .venv/.setup .venvs/airflow2/.setup .venvs/fakesnow/.setup
	.venvs/airflow2/bin/python -m pytest -q $(ON_AIRFLOW_2)

test-airflow-3-1: .venv/.setup .venvs/bigquery/.setup .venvs/fakesnow/.setup
	$(BIN)/python scripts/versions.py test airflow-3-1

test-dagster: .venv/.setup
	$(BIN)/pytest -q tests/dagster

test-prefect: .venv/.setup .venvs/prefect/.setup
	.venvs/prefect/bin/python -m pytest -q tests/prefect

test-core: test-core-1 test-core-2

test-core-1: .venv/.setup .venvs/bigquery/.setup .venvs/fakesnow/.setup .venvs/sail/.setup
	$(JEMALLOC) $(BIN)/pytest -q $(addprefix --ignore=,tests/airflow tests/dagster tests/prefect tests/versions $(CORE_2))

test-core-2: .venv/.setup .venvs/bigquery/.setup .venvs/fakesnow/.setup .venvs/sail/.setup
	$(JEMALLOC) $(BIN)/pytest -q $(CORE_2)

# Every environment of constraints/environments.toml, or those named, as in ONLY="airflow-3-1 lowest".
test-versions: programs .venvs/bigquery/.setup .venvs/fakesnow/.setup .venvs/sail/.setup
	$(BIN)/python scripts/versions.py test $(ONLY)

# Name what you work on to run that instead, as in ONLY=tests/core/values.
quick: .venv/.setup
	$(IN_MEMORY) $(BIN)/pytest -m "not slow" -n 2 -q $(or $(ONLY),$(QUICK))

lint: .venv/.setup .venvs/prefect/types/prefect
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	MYPYPATH=.venvs/prefect/types $(BIN)/mypy src/dw_prefect
	$(BIN)/lint-imports

programs:
	@sh scripts/install-programs.sh

snapshots: .venv/.setup
	$(BIN)/dw schema > docs/dw.schema.json
	AIRFLOW_HOME=$(CURDIR)/.venv/airflow $(BIN)/python -m tests.project.surface > tests/project/public_api.txt
	for list in json_keys nested_values web_routes; do \
		$(BIN)/python -m tests.project.pins $$list > tests/project/$$list.txt || exit 1; done

constraints: $(BIN)/uv
	$(PIN) pyproject.toml --extra $(EXTRAS) --group test -o constraints/main.txt
	$(PIN) pyproject.toml --extra postgres --extra demo --group airflow2 -o constraints/airflow2.txt
	$(PIN) pyproject.toml --extra prefect --extra postgres --extra demo --group prefect -o constraints/prefect.txt
	$(PIN) --group bigquery-emulator -o constraints/bigquery.txt
	$(PIN) --group fakesnow -o constraints/fakesnow.txt
	$(PIN) --group sail -o constraints/sail.txt
	$(BIN)/python scripts/versions.py lock $(ONLY)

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

.venvs/airflow2/.setup .venvs/prefect/.setup: .venvs/%/.setup: pyproject.toml constraints/%.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(INSTALL) --python $(@D) -r constraints/$*.txt -e .
	@touch $@

# Prefect alone, for mypy to read beside the main environment, which it has just checked and cached.
.venvs/prefect/types/prefect: | .venvs/prefect/.setup
	@mkdir -p $(@D)
	cd $(@D) && ln -sfn ../lib/python*/site-packages/prefect prefect

.venvs/bigquery/.setup .venvs/fakesnow/.setup .venvs/sail/.setup: .venvs/%/.setup: constraints/%.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(INSTALL) --python $(@D) -r $<
	@touch $@
