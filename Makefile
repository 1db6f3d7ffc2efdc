# The interpreter that .venv is made from: make run PYTHON=python3.13
PYTHON ?= python3
export PYTHON

BIN := .venv/bin
RUN_STAMP := .venv/.installed
DEV_STAMP := .venv/.installed-dev
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --custom-compile-command "make lock"

.PHONY: soak train quality docs bench bench-wide snapshots answers help run install browser models ocr test lint check engines format lock
.NOTPARALLEL:

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

run: install ## Install what is missing and serve HTTP on 127.0.0.1:8001 (ARGS="--port 9000")
	$(BIN)/crawl-mcp --http $(ARGS)

install: $(RUN_STAMP) browser models ocr ## Install the server into .venv, with a browser, its model and Tesseract

browser: $(RUN_STAMP)
	@scripts/install browser

models: $(RUN_STAMP)
	@scripts/install models

ocr:
	@scripts/install ocr

test: $(DEV_STAMP) browser models ocr ## Install what the tests need and run them (ARGS="-k robots")
	@scripts/install test-tools
	$(BIN)/pytest -n auto $(ARGS)

lint: $(DEV_STAMP) ## Check style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test ## Everything that CI checks

engines: $(RUN_STAMP) ## Check the live search engines, which needs the internet
	$(BIN)/python scripts/check_engines.py

format: $(DEV_STAMP) ## Sort imports, apply safe fixes and format
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: $(DEV_STAMP) browser ## Time the server beside its peers (CORPUS=folder ARGS="--rows render --peers crawl4ai")
	$(BIN)/python -m bench.speed.versus $(if $(CORPUS),--corpus "$(CORPUS)") $(ARGS)

bench-wide: $(DEV_STAMP) browser ## Time every tool at two sizes (ARGS="--cases pdf --over http")
	$(BIN)/python -m bench.speed.wide $(ARGS)

soak: $(DEV_STAMP) browser ## Kill a replica mid-crawl, then make 20,000 mixed calls (ARGS="mixed --scale 0.1")
	@scripts/install test-tools
	$(BIN)/python -m bench.soak $(ARGS)

snapshots: $(DEV_STAMP) ## Rewrite the tools' snapshots and the golden pages, after a change made on purpose
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest --quiet tests/tools/test_snapshots.py
	$(BIN)/python -m tests.extract.test_golden

docs: $(RUN_STAMP) ## Write the tool and settings reference from the code
	$(BIN)/python scripts/reference.py

answers: install ## Score `query` on questions about two documentation sites
	$(BIN)/python -m bench.answers $(ARGS)

train: $(DEV_STAMP) $(BIN)/uv ## Rebuild the main-content weights from labelled pages (CORPUS=folder)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock --group train
	$(BIN)/python -m training "$(or $(CORPUS),$(error Name the labelled pages: make train CORPUS=folder))"

quality: $(DEV_STAMP) $(BIN)/uv ## Score extraction beside its peers (CORPUS=folder ARGS="--worst 20")
	$(BIN)/python -m bench.quality "$(or $(CORPUS),$(error Name the labelled pages: make quality CORPUS=folder))" $(ARGS)

lock: ## Bring the lock files in line with pyproject.toml (ARGS=--upgrade for newer versions)
	@test -x $(BIN)/uv || scripts/install packages uv
	$(COMPILE) $(ARGS) pyproject.toml --output-file requirements.lock
	$(COMPILE) $(ARGS) --group dev --constraint requirements.lock --output-file requirements-dev.lock

$(BIN)/uv:
	scripts/install packages uv

$(RUN_STAMP): pyproject.toml requirements.lock
	scripts/install packages --requirement requirements.lock --editable .
	@touch $@

$(DEV_STAMP): $(RUN_STAMP) requirements-dev.lock
	scripts/install packages --requirement requirements-dev.lock
	@touch $@
