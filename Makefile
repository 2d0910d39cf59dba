# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: bytecode demo test test-integration proof lint reference

demo: $(READY)
	@$(BIN)/python examples/demo.py

# There is a worker for each core, and numpy's idle threads would spin on the others' time.
test test-integration proof: export OPENBLAS_NUM_THREADS = 1

test: bytecode
	$(BIN)/pytest -n auto --dist worksteal --durations 10

# Installs and drives real pi, Hindsight with PostgreSQL, and Chromium. The tests wait about half
# of the time, so there are more workers than a small machine has cores.
test-integration: bytecode
	$(BIN)/pytest -m integration -n 4 --dist loadgroup --durations 10

# The proofs that `make test` runs, at length and with a fresh seed.
proof: bytecode
	PROOF=long $(BIN)/pytest -n auto tests/proof

# As pip does on installing. Where Python may not write it, each hook would compile every module.
bytecode: $(READY)
	@$(BIN)/python -m compileall -q pi_memory migrations

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(READY)
	$(BIN)/python docs/generate.py

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -c "from pi_memory.text.embedder import load_embedder; load_embedder()" \
		|| echo "The model could not be fetched, so recall is by keyword only."
	touch $@
