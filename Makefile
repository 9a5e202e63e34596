# make run    train and score on simulated spectra (CONFIG=enose for a drifting sensor array)
# make test   lint, check types and run the tests; make test-all adds the slow ones
PYTHON ?= python3
CONFIG ?= ftir
BIN = .venv/bin
# Tests mostly wait for XLA, whose plainer code generator is quicker, and each worker has one core.
PLAIN = --xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true \
	--xla_cpu_parallel_codegen_split_count=1
QUICK = XLA_FLAGS="$(PLAIN)" OPENBLAS_NUM_THREADS=1
# Python compiles what it imports, once, where pip would compile all that it installs.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all

run: .venv/with-all
	$(BIN)/ssae --config=$(CONFIG)

test: SELECT = not slow
test test-all: .venv/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --num-workers=2
	$(QUICK) $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile -m '$(SELECT)'

.venv/with-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[$*]'
	touch $@
