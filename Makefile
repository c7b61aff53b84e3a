# WORKSPACE.md describes these targets.
PYTHON ?= python3.11
JOBS ?= 1
BIN := .venv/bin
READY := .venv/.ready
INSTALL ?= $(BIN)/pip install --quiet

.PHONY: setup try pytorch demo test test-quick lint wheel-check serving-check lock cadan-en
.PHONY: cadan-en-graph accuracy finetuning bench bench-paper snli snli-plus snli-distilled
.PHONY: peer plus-parts reproduce chinese finetuned-images photos photo-cases

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --requirement requirements.txt
	$(INSTALL) --no-deps --editable .
	touch $@

# For a teacher and the benchmarks' rivals. It is outside the lock, since its build depends on the GPU.
pytorch: $(READY)
	$(INSTALL) --constraint requirements.txt torch==2.13.0 transformers==5.27.1

try: $(READY)
	@$(BIN)/python examples/first_answers.py
	@echo "Next: source .venv/bin/activate, and cadan serve for a page to try your own."

demo: $(READY)
	$(BIN)/cadan demo --out build/demo
	@echo "First put cadan on your PATH: source .venv/bin/activate"

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test-quick: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "not slow"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(READY)
	.ci/check-wheel

# The loader tests again, on the libraries of TF Serving 2.20.
serving-check: $(READY) build/tensorflow-2.20
	CADAN_TF_LIBRARIES=build/tensorflow-2.20/tensorflow $(BIN)/pytest tests/serving/test_c_loader.py

build/tensorflow-2.20:
	$(INSTALL) --no-deps --target $@ tensorflow-cpu==2.20.0

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header \
		--extra dev --output-file requirements.txt pyproject.toml

# After a change to what an export computes. The shipped weights stay as they are.
cadan-en-graph: $(READY)
	$(BIN)/python -m recipes.cadan_en --graph_only

# The targets below need CADAN_DATA.
cadan-en: pytorch photo-cases
	$(BIN)/python -m recipes.cadan_en $(if $(WORDNET),--wordnet "$(WORDNET)")

peer: pytorch
	$(INSTALL) --constraint requirements.txt onnx==1.24.0 onnxruntime==1.32.0

accuracy: peer
	$(BIN)/python -m benchmarks.accuracy

# The two packages carry some of the photos, and Debian's tuxpaint-stamps-default has the rest.
photo-cases: $(READY)
	$(INSTALL) --constraint requirements.txt scikit-image scikit-learn

photos: photo-cases
	$(BIN)/python -m benchmarks.photos

finetuning: $(READY)
	$(BIN)/python -m benchmarks.finetuning

bench: peer
	$(BIN)/python -m benchmarks.bench

snli: $(READY)
	$(BIN)/python -m benchmarks.snli cadan

snli-plus: $(READY)
	$(BIN)/python -m benchmarks.snli plus

snli-distilled: pytorch
	$(BIN)/python -m benchmarks.snli distilled

plus-parts: $(READY)
	$(BIN)/python -m benchmarks.plus_parts --jobs $(JOBS)

bench-paper: snli pytorch
	$(BIN)/python -m benchmarks.bench --only training_speed serving_speed prepare_scale

reproduce: $(READY)
	$(BIN)/python -m benchmarks.reproduce --jobs $(JOBS) $(if $(FLICKR30K),--flickr30k "$(FLICKR30K)")

finetuned-images: $(READY)
	$(BIN)/python -m benchmarks.finetuned_images

chinese: $(READY)
	$(BIN)/python -m benchmarks.chinese
