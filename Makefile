VENV := .venv
BIN := $(VENV)/bin
MODULES := frontend/node_modules/.package-lock.json

.PHONY: help demo test test-quick lint format frontend fuzz bench clients clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

demo: $(VENV)/.demo ## Record real Codex with a real MCP server, with no key, and print the report
	@$(BIN)/python -m demo

test: $(VENV)/.dev $(MODULES) clients ## Run every test; ARGS goes to pytest
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-quick: $(VENV)/.dev ## Run the tests that start no real program
	$(BIN)/python -m pytest -p tests.quick -n 2 --dist worksteal -r fE $(ARGS)

lint: $(VENV)/.dev $(MODULES) ## Check style and types, and that the page's bundle is current
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent --prefix frontend lint

format: $(VENV)/.dev $(MODULES) ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	npm run --silent --prefix frontend format

frontend: $(MODULES) ## Build the page's bundle from frontend/
	npm run --silent --prefix frontend build

fuzz: $(VENV)/.dev ## Fuzz the parsers for longer, from a new seed; EXAMPLES sets how long
	FUZZ_EXAMPLES=$(or $(EXAMPLES),3000) $(BIN)/pytest -n 2 --timeout 0 $(wildcard tests/*/test_*fuzz*.py)

bench: $(VENV)/.dev ## Measure the speed and memory targets; ARGS may be live, offline, logs, view or --quick
	@$(BIN)/python -m bench $(ARGS)

clients: $(VENV)/.dev ## Install the clients, servers, adapters, browser and linters that the tests drive
	tests/clients/install.sh
	$(BIN)/footprint lifecycle --install --cache .cache
	$(BIN)/footprint lifecycle --install --cache .cache --harness claude@0.49.0
	scripts/install-browser.sh $(BIN)
	scripts/install-action-tools.sh

clean: ## Remove what the other targets installed
	rm -rf $(VENV) .python .cache frontend/node_modules

$(MODULES): frontend/package-lock.json
	npm ci --prefix frontend --no-audit --no-fund --loglevel=error

$(BIN)/python:
	python=$$(PYTHON='$(PYTHON)' scripts/find-python.sh) && "$$python" -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[probe]' 'openai-codex-cli-bin==0.162.0'
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.demo
