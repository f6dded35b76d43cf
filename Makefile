PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint examples notebooks peers benchmarks data

demo: .venv/.test
	$(BIN)/bhjax demo -o out

test: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy bhjax
	$(BIN)/lint-imports

# The manual's examples, with those that compile for too long to be part of `make test`.
examples: .venv/.test
	BHJAX_SLOW_TESTS=1 $(BIN)/pytest -q tests/manual/test_examples.py

notebooks: .venv/.test
	$(BIN)/python -m scripts.run_notebooks

peers: .venv/.peers

benchmarks: peers .venv/.benchmarks
	$(BIN)/python -m benchmarks

data: .venv/.test
	$(BIN)/python -m scripts.rebuild_data

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# A stamp for each extra in pyproject.toml. A target such as .venv/.lint,test installs several.
.venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	for extra in $$(echo $* | tr , ' '); do touch .venv/.$$extra; done
