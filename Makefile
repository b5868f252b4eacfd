PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

# Without cached bytecode, every start and every hook compiles its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-agents test-llama test-slow test-thorough lint format docs

run: $(INSTALLED)
	$(BIN)/wellworn serve --local $(if $(PORT),--port $(PORT))

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist loadfile

test-agents test-llama test-slow test-thorough: test-%: $(INSTALLED)
	$(BIN)/pytest -q -m $* --timeout 1800

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

docs: $(INSTALLED)
	$(BIN)/python -m docs.generate

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(INSTALLED): pyproject.toml Makefile | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable . --group dev
	$(BIN)/python -m compileall -q admin app cli client migrations workers
	touch $@
