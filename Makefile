# WORKSPACE.md describes these targets.
PYTHON ?= python3.11
JOBS ?= 1
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup pytorch demo test lint wheel-check serving-check lock snli snli-plus snli-distilled
.PHONY: plus-parts bench reproduce own-data chinese finetuned-images

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# For a teacher and the benchmarks' twins. It is outside the lock, since its build depends on the GPU.
pytorch: $(READY)
	$(BIN)/pip install --quiet --constraint requirements.txt torch==2.13.0 transformers==5.27.1

demo: $(READY)
	$(BIN)/cadan demo --out build/demo
	@echo "First put cadan on your PATH: source .venv/bin/activate"

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(READY)
	.ci/check-wheel

# The loader tests again, on the libraries of the newest TF Serving release.
serving-check: $(READY) build/tensorflow-2.20
	CADAN_TF_LIBRARIES=build/tensorflow-2.20/tensorflow $(BIN)/pytest tests/serving/test_c_loader.py

build/tensorflow-2.20:
	$(BIN)/pip install --quiet --no-deps --target $@ tensorflow-cpu==2.20.0

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header \
		--extra dev --output-file requirements.txt pyproject.toml

# The targets below measure on real data, and need CADAN_DATA.
snli: $(READY)
	$(BIN)/python -m benchmarks.snli cadan

snli-plus: $(READY)
	$(BIN)/python -m benchmarks.snli plus

snli-distilled: pytorch
	$(BIN)/python -m benchmarks.snli distilled

plus-parts: $(READY)
	$(BIN)/python -m benchmarks.plus_parts --jobs $(JOBS)

bench: snli snli-plus pytorch
	$(BIN)/python -m benchmarks.bench

reproduce: $(READY)
	$(BIN)/python -m benchmarks.reproduce --jobs $(JOBS) $(if $(FLICKR30K),--flickr30k "$(FLICKR30K)")

own-data: $(READY)
	$(BIN)/python -m benchmarks.own_data

finetuned-images: $(READY)
	$(BIN)/python -m benchmarks.finetuned_images

chinese: $(READY)
	$(BIN)/python -m benchmarks.chinese
