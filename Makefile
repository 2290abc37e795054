PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode -c constraints.txt
export UV_PYTHON_DOWNLOADS := never

.PHONY: up test test-slow bench soak lint contracts pins

# Start the service. Pass options as in: make up ARGS="--port 9000"
up: .venv/installed
	@exec $(BIN)/awareness up $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -n2 --dist loadgroup -m "not slow" $(ARGS)

# Agent hosts, browsers, faults and fuzzing. The first run installs about 2 GB of hosts from npm.
# These often wait for a lease or a restart, so three processes suit two cores.
test-slow: .venv/installed-dev
	$(BIN)/pytest -n3 --dist loadfile -m slow $(ARGS)

# As in: make bench DATA=path/to/sets ARGS="--only quality". See docs/design/benchmarks.md.
bench: .venv/installed-dev
	@$(BIN)/python -m tests.benchmarks $(DATA) $(ARGS)

# Break a deployment under load, as in: make soak ARGS="--minutes 5 --seed 1"
soak: .venv/installed-dev
	@$(BIN)/python -m tests.faults.soak $(ARGS)

# The checks load the settings, and must leave the real data folder alone.
lint: export AWARENESS_DATA_DIR := $(CURDIR)/.venv/lint-data
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run
	$(BIN)/python manage.py spectacular --validate --fail-on-warn --file /dev/null

# Rewrite docs/openapi.json and docs/mcp-*.json after a change to a route or a tool.
contracts: .venv/installed-dev
	$(BIN)/python -m tests.support.contracts docs

# Pin the dependencies again after a change to pyproject.toml.
pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name it as in: make up PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check "uv>=0.9,<1"

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[dev]'
	@touch $@ .venv/installed
