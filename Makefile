PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE_FOLDERS := ops_defs executor/native executor/native/interpreter
NATIVE := $(foreach kind,pyx pxd pxi h,$(wildcard $(addsuffix /*.$(kind),$(NATIVE_FOLDERS))))
LOWEST ?= $(VENV)/lowest
# The extras whose lower bounds `make lowest` tests. Adding `torch` costs 3 GB of CUDA libraries.
USER_EXTRAS ?= bigquery dask fsspec lmdb parquet tfds zstd
REPORTS ?= ../shared/reports

.PHONY: demo test soak lint peer tokenizers loaders bigquery s3 reports lowest generate bench fuzz clean

demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py

test: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4

# The full sizes of the tests of scale and leaks, which `make test` leaves out.
soak: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n 2 -m slow

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The tests that compare with TensorFlow, which `make test` skips while it is absent.
peer: $(VENV)/.with-peer $(VENV)/.peer-text tokenizers
	$(BIN)/python -m pytest -q -m peer

# It asks for the package `tensorflow`, but runs as well on the `tensorflow-cpu` of the extra `peer`.
$(VENV)/.peer-text: $(VENV)/.with-peer
	$(BIN)/python -m pip install --quiet --no-deps tensorflow-text==2.21.1
	touch $@

# The files of two public tokenizers, which `make peer` compares on.
tokenizers: build/tokenizers/vocab.txt build/tokenizers/spiece.model
build/tokenizers/vocab.txt: MODEL = google-bert/bert-base-uncased
build/tokenizers/spiece.model: MODEL = google-t5/t5-small
build/tokenizers/%: | $(VENV)/.with-peer
	$(BIN)/python -c "import huggingface_hub as hub; hub.hf_hub_download('$(MODEL)', '$*', local_dir='$(@D)')"

# The tests that feed PyTorch and JAX. They run apart, since the one forks and the other has threads.
loaders: $(VENV)/.with-loaders
	$(BIN)/python -m pytest -q tests/graphdsl/test_torch.py tests/graphdsl/data/exchange tests/stored tests/test_examples.py -k torch
	$(BIN)/python -m pytest -q tests/graphdsl/test_torch.py -m slow
	$(BIN)/python -m pytest -q tests/test_examples.py -k jax

# The BigQuery reader, against an emulator that the tests start on loopback.
bigquery: $(VENV)/.with-emulator
	$(BIN)/python -m pytest -q tests/executor/readers/test_bigquery.py

# Remote files on S3, against moto on loopback.
s3: $(VENV)/.with-moto
	$(BIN)/python -m pytest -q tests/ops_defs/filesystem/test_s3.py

# The outside checks of reported faults.
reports: $(VENV)/.with-reports
	$(BIN)/python -m pytest -q $(REPORTS) $(ARGS)

# The tests, with each dependency at the lowest version that pyproject.toml allows.
lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/python -m pytest -q -n 2 $(ARGS)

generate: $(VENV)/.installed
	$(BIN)/python -m tools.generate

bench: $(VENV)/.with-peer $(VENV)/.with-bench
	$(BIN)/python -m benchmarks $(ARGS)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.sources)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.loaders)

fuzz: $(VENV)/.installed
	$(BIN)/python -m tools.fuzz $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.installed: pyproject.toml setup.py $(NATIVE)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

# Only what users install is held low. The tools of `dev` have no bounds, and stay new.
$(LOWEST)/.installed: $(VENV)/.installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps \
		$(addprefix --extra ,$(USER_EXTRAS)) --output-file $(LOWEST)/pins.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python $(LOWEST) -r $(LOWEST)/pins.txt --editable '.[dev]'
	touch $@

# An extra's packages alone, since installing graphdsl with it would compile everything again.
$(VENV)/.with-%: $(VENV)/.installed
	$(BIN)/python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
		print(*project['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	touch $@
