# Every target sets up .venv first. It needs only Python 3.11 to 3.13.
PYTHON ?= python3
PY := .venv/bin/python
ASK := $(PY) -m glt_tf.ask --scenes=examples/scenes.json --image_index=0

.PHONY: demo test lint install

demo: install
	printf '%s\n' \
	  "What color is the cube left of the metal sphere?" \
	  "How many things are cylinders or cubes that are the same size as the red sphere?" \
	  "There is a small thing behind the green cylinder; what is it made of?" | $(ASK)
	$(PY) -m glt_tf.train --flagfile=configs/quickstart.flags

test: install
	$(PY) -m pytest

lint: install
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 13) else \
	  "glt-tf needs Python 3.11 to 3.13; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(PY) -m pip install --use-pep517 --requirement requirements.txt
	$(PY) -m pip install --no-deps --no-build-isolation --editable .
	touch $@
