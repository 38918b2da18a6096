# Each target first installs the project into .venv. `make demo ENV=$CONDA_PREFIX` uses an existing environment.
PYTHON ?= python3
ENV ?= .venv
ONLY ?= full-attention race evaluate overhead matmul search scale
export PATH := $(abspath $(ENV))/bin:$(PATH)
BIN := $(abspath $(ENV))/bin
# As in a stage, glibc keeps the large buffers that a step frees. PyKEEN's evaluator would then run out of memory.
KEEP_MEMORY = $$($(BIN)/python -c 'from det.pipeline import KEEP_MEMORY; print(KEEP_MEMORY)')

.PHONY: bench demo test install

install: $(ENV)/bin/det

# Torch goes first and alone, so that no other requirement picks its version.
.venv/bin/det: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $$(grep -o 'torch==[0-9.]*' pyproject.toml)
	$(BIN)/pip install --quiet --editable '.[repro,test]'
	touch $@

# DVC refuses a git-ignored dvc.yaml, so the demo is a project of its own, with a copy of the code.
demo: install
	rm -rf demo/det demo/notebooks
	mkdir -p demo/.dvc
	cp -R det notebooks dvc.yaml .dvcignore profiles/demo/params.yaml demo/
	cp .dvc/config demo/.dvc/
	cd demo && $(BIN)/dvc config core.no_scm true && $(BIN)/dvc repro
	@$(BIN)/python -m det.report demo/results
	@echo "The report is demo/results/report.html. To explore the models: $(ENV)/bin/jupyter lab notebooks/explorer.ipynb"

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist worksteal

# It needs an idle machine. `make bench ONLY="evaluate scale"` repeats some parts, and keeps the other rows.
bench: install
	for part in $(ONLY); do \
		GLIBC_TUNABLES=$$([ $$part = evaluate ] || echo $(KEEP_MEMORY)) $(BIN)/python -m benchmarks $$part || exit; \
	done
