PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test models reproduce benchmark

demo: .venv/installed
	@$(BIN)/logscope demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q logscope plugins
	$(BIN)/pytest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e '.[dev]'
	@touch $@ .venv/installed

# Rebuilds the demo's models. CASES=FOLDER, of labelled failed builds, rebuilds the failure-line model too,
# and MESSAGES=FOLDER, of the data sets that its card names, the model of words.
models: .venv/installed-dev
	rm -rf build/shop
	$(BIN)/logscope demo -o build/shop --seed 1
	$(BIN)/logscope train build/shop/outage --labels build/shop/labels.csv --method cnn --set filters=32 -o exported_models/shop-cnn
	$(BIN)/logscope train build/shop/outage --labels build/shop/labels.csv --method spclassifier -o exported_models/shop-spclassifier
ifdef CASES
	cp exported_models/failure-line/card.md build/card.md
	$(BIN)/logscope train $(CASES) --method failure-line -o exported_models/failure-line
	cp build/card.md exported_models/failure-line/card.md
endif
ifdef TRACES
	rm -rf build/lab
	$(BIN)/python -m benchmarks.lab unpack build/lab --starts
	cp exported_models/ranking/card.md build/card.md
	$(BIN)/logscope train build/lab $(TRACES) --method ranking --set fresh=true -o exported_models/ranking
	cp build/card.md exported_models/ranking/card.md
endif
ifdef MESSAGES
	cp exported_models/message-words/card.md build/card.md
	$(BIN)/logscope train $(MESSAGES)/*.xz --method message-words -o exported_models/message-words
	cp build/card.md exported_models/message-words/card.md
endif

reproduce: .venv/installed-dev
	$(if $(DATA),,$(error Name the data, as docs/results.md describes: make reproduce DATA=FOLDER))
	$(BIN)/python benchmarks/reproduce/run.py $(DATA)

# drain3 is a peer to time, and no dependency: its old pins clash with other tools.
benchmark: .venv/installed-dev
	$(BIN)/pip install --quiet drain3==0.9.11
	$(BIN)/python -m compileall -q logscope plugins
	$(BIN)/python benchmarks/speed.py $(LOGS) --table read --table drain3 --table start --table tail
