# Each target first installs the project into .venv. `make demo ENV=$CONDA_PREFIX` uses an existing environment.
PYTHON ?= python3
ENV ?= .venv
ONLY ?= race evaluate overhead matmul search scale plus-scale growth nbfnet calibration reranker
export PATH := $(abspath $(ENV))/bin:$(PATH)
BIN := $(abspath $(ENV))/bin
# As in a stage, glibc keeps the large buffers that a step frees. PyKEEN's evaluator would then run out of memory.
KEEP_MEMORY = $$($(BIN)/python -c 'from det.paper.pipeline.notebooks import KEEP_MEMORY; print(KEEP_MEMORY)')

.PHONY: bench demo install rehearse test

install: $(ENV)/bin/det

# Torch goes first and alone, so that no other requirement picks its version.
.venv/bin/det: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $$(grep -o 'torch==[0-9.]*' pyproject.toml)
	$(BIN)/pip install --quiet --editable '.[repro,test]'
	touch $@

# DVC refuses a git-ignored dvc.yaml, so the demo and the rehearsal are projects of their own, with a copy of the code.
define copy-project
	rm -rf $(1)/det $(1)/fetchers $(1)/notebooks
	mkdir -p $(1)/.dvc $(1)/profiles/cpu
	cp -R det fetchers notebooks dvc.yaml .dvcignore $(1)/
	cp profiles/cpu/params.yaml $(1)/profiles/cpu/
	cp .dvc/config $(1)/.dvc/
	cd $(1) && $(BIN)/dvc config core.no_scm true
endef

demo: install
	$(call copy-project,demo)
	cp profiles/demo/params.yaml demo/
	cd demo && $(BIN)/dvc repro
	@$(BIN)/python -m det.paper.report demo/results
	@echo "The report is demo/results/report.html. To explore the models: $(ENV)/bin/jupyter lab notebooks/explorer.ipynb"

# `make rehearse STAGES=timing@ZINC-timing` rehearses some. A stage that has passed is not repeated.
rehearse: install
	$(call copy-project,rehearsal)
	$(BIN)/python profiles/rehearsal.py > rehearsal/params.yaml
	cd rehearsal && DET_DATA="$${DET_DATA:-$(CURDIR)/data}" $(BIN)/dvc repro $(STAGES)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -ra --numprocesses 2 --dist worksteal

# It needs an idle machine. `make bench ONLY="evaluate scale"` repeats some parts, and keeps the other rows.
bench: install
	for part in $(ONLY); do \
		GLIBC_TUNABLES=$$([ $$part = evaluate ] || echo $(KEEP_MEMORY)) $(BIN)/python -m benchmarks $$part || exit; \
	done
