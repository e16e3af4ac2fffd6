PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test

install: $(VENV)/.installed

demo: install
	$(BIN)/spacy-clinical run examples/fictional-note.txt --format text

test: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --durations 15

# On Linux a plain `pip install torch` brings gigabytes of CUDA. Take a CPU build if pip's own sources have one;
# otherwise uv knows where PyTorch publishes them.
$(VENV)/.torch:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Set PYTHON.")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q 'torch==2.13.0+cpu' 2>/dev/null \
		|| { $(BIN)/pip install -q uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend cpu 'torch==2.13.0'; }
	touch $@

$(VENV)/.installed: $(VENV)/.torch setup.py
	$(BIN)/pip install -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.torch setup.py
	$(BIN)/pip install -e '.[dev]'
	touch $@ $(VENV)/.installed
