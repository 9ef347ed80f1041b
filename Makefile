PYTHON ?= python3
BIN := .venv/bin

# Readers, arithmetic, pictures and the manual, without a batch system, a browser or ParaView.
QUICK := tests/config tests/clusters/hardware tests/test_docs.py tests/test_formula.py \
  $(addprefix tests/sources/test_,foam.py foam_entries.py foam_written.py planes.py) \
  $(addprefix tests/clusters/,test_pinning.py test_slurm_replies.py batch/test_replies.py batch/test_scripts.py) \
  $(addprefix tests/render/test_,frames.py statistics.py formula_pictures.py) \
  $(addprefix tests/safety/test_outputs.py::test_,a_rerun_after_a_purge_without_extracts_keeps_every_frame_and_says_where \
    an_output_that_would_become_part_of_the_case_is_refused) \
  tests/safety/test_commands.py tests/safety/test_record.py

.PHONY: demo check test lint

demo: .venv/.installed
	$(BIN)/vizdask run examples --partition local

check: lint .venv/.installed-test
	$(BIN)/python -m compileall -q vizdask
	$(BIN)/pytest -q -n 2 --dist worksteal $(QUICK)

test: .venv/.installed-test
	$(BIN)/python -m compileall -q vizdask  # or, under PYTHONDONTWRITEBYTECODE, every worker would
	$(BIN)/pytest -n 5 --dist worksteal

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
