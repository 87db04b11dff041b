# Every target sets up .venv first. It needs only Python 3.11 to 3.13.
PYTHON ?= python3
PY := .venv/bin/python
PIP := $(PY) -m pip install --use-pep517 --constraint requirements.txt --editable
PYTEST := $(PY) -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

.PHONY: demo test test-all lint install

demo: .venv/core
	cat examples/kitchen.json
	$(PY) -m glt_tf.ask --scenes=examples/kitchen.json \
	  --question="What color is the mug on the wooden tray?"
	printf '%s\n' \
	  "How many things are cylinders or cubes that are the same size as the red sphere?" \
	  "There is a small thing behind the green cylinder; what is it made of?" \
	  "What color is the cube left of the metal sphere?" \
	  | $(PY) -m glt_tf.ask --image=examples/images/scene_0.png --html=runs/why.html
	@echo "Open runs/why.html to see the last answer's reasoning on the picture."
	$(PY) -m glt_tf.train --flagfile=configs/quickstart.flags

test: install
	$(PYTEST) -m "not slow" --durations=15

test-all: install
	$(PYTEST)

lint: install
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	.venv/bin/lint-imports --no-cache

install: .venv/installed

.venv/core: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 13) else \
	  "glt-tf needs Python 3.11 to 3.13; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(PIP) .
	touch $@

.venv/installed: .venv/core
	$(PIP) ".[detector,render,vectors,dev]"
	touch $@
