PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# All that the protocol has promised so far. `make proto` adds to it, and refuses a change that breaks it.
RELEASED := proto/released.binpb

# Without cached bytecode, every server and client that a test starts would compile the packages again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all corpus lint proto bench

demo: $(VENV)/.test
	$(BIN)/python examples/demo.py
	$(BIN)/wavepool run examples/dot_product.hip

test: $(VENV)/.test
	$(BIN)/pytest -q -n 2 --dist worksteal

# All that `make test` takes a share of. It needs hours.
test-all: $(VENV)/.test
	WAVEPOOL_TEST_EVERYTHING=1 WAVEPOOL_TEST_EVERY_FAMILY=1 WAVEPOOL_TEST_OPENMP=gfx90a,gfx942,gfx1030,gfx1100 \
		WAVEPOOL_TEST_PROGRAMS=100 WAVEPOOL_TEST_PATTERNS=60 WAVEPOOL_FUZZ_PROGRAMS=40 \
		$(BIN)/pytest -q -n 2 --dist worksteal --timeout 3600
	PYTHONPATH=tests $(BIN)/python -m service.wear
	PYTHONPATH=tests $(BIN)/python -m service.soak

# The acceptance corpus, a target to a core. `checked` is the default tier with every checker.
CORPUS ?= ../shared/corpus
TIERS ?= interpreter blocks eager checked
TARGETS ?= $(notdir $(wildcard $(CORPUS)/objects/gfx*))
corpus: $(VENV)/.test
	scripts/run_corpus.sh $(BIN)/python $(CORPUS) "$(TIERS)" "$(TARGETS)"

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
