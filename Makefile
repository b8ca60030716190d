PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# All that the protocol has promised so far. `make proto` adds to it, and refuses a change that breaks it.
RELEASED := proto/released.binpb

# Without cached bytecode, every server and client that a test starts would compile the packages again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint proto bench

demo: $(VENV)/.test
	$(BIN)/python examples/demo.py
	$(BIN)/wavepool run examples/dot_product.hip

test: $(VENV)/.test
	$(BIN)/pytest -q -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf breaking --against $(RELEASED)

proto: $(VENV)/.dev
	$(BIN)/buf breaking --against $(RELEASED)
	$(BIN)/buf build --exclude-source-info --output $(RELEASED)
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=client --pyi_out=client --grpc_python_out=client \
		proto/wavepool/v1/*.proto

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/run.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Each of these marks one group of optional dependencies as installed.
$(VENV)/.test $(VENV)/.dev $(VENV)/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$(@:$(VENV)/.%=%)]"
	@touch $@
