PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lowest

demo: .venv/installed
	$(BIN)/kb load --sample --store .venv/demo-store
	$(BIN)/kb score --store .venv/demo-store --format table --entity "Charlie Chaplin"
	$(BIN)/kb score --store .venv/demo-store --format table --type Physicist

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

# The sample, on the lowest version of each dependency that pyproject.toml allows.
lowest: .venv/installed-dev
	$(BIN)/python scripts/lowest_versions.py > .venv/lowest.txt
	$(PYTHON) -m venv --clear .venv/lowest
	.venv/lowest/bin/pip install --quiet --no-compile --constraint .venv/lowest.txt --editable .
	cd .venv/lowest && bin/kb load --sample && bin/kb score --entity "Charlie Chaplin" \
		&& bin/kb score --method bokchoy --type Poet && bin/kb suggest --relation profession --limit 3

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
