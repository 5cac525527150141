SPECNORM := target/release/specnorm
VENV := target/venv
PYTHON := $(VENV)/bin/python
# Where `make bench` finds the real vectors, and exports them if they are missing.
BENCH_VECTORS := $(or $(SPECNORM_VECTORS),target/vectors)

.PHONY: build demo test test-python lint bench microbench spark sentences wheel module openblas

build: openblas
	cargo build --release --locked

demo: build
	$(SPECNORM) normalize data/de.vec -o target/de.normalized.vec
	$(SPECNORM) stats data/de.vec -p None -p I-C+SN+L --quiet
	$(SPECNORM) sweep data/en.vec data/de.vec -d data/en-de.train.tsv --test data/en-de.test.tsv \
		-p None -p I-C+SN+L --quiet

# The tests on outside files are ignored unless their folders are named: see tests/it/outside.rs.
test: openblas
	cargo test --locked
ifeq ($(SPECNORM_TEST_DATA),)
	@echo "skipped the tests on outside files: SPECNORM_TEST_DATA is not set"
else ifeq ($(SPECNORM_VECTORS),)
	cargo test --locked --test it -- --ignored outside:: --skip real_vectors
	@echo "skipped the tests on real vectors: SPECNORM_VECTORS is not set"
else
	cargo test --locked --test it -- --ignored outside::
endif

test-python: build module
	$(PYTHON) -m pytest -rs tests/python

lint: openblas $(VENV)/requirements.txt
	cargo fmt --all --check
	rustfmt --check --edition 2024 src/pipeline/stages/*.rs # declared by a macro, which cargo fmt does not follow
	cargo clippy --locked --no-default-features -- -D warnings
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked -p specnorm-python -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --lib
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

bench: build module
	scripts/real-vectors $(BENCH_VECTORS)
	$(PYTHON) scripts/bench.py $(SPECNORM) $(BENCH_VECTORS) $(ONLY)

microbench: openblas
	cargo bench --locked

spark: build module
	$(PYTHON) -m pip install --quiet pyspark pyarrow 'pandas<3'
	$(PYTHON) -m pytest -rs tests/python/test_spark.py

sentences: module
	$(PYTHON) -m pip install --quiet sentence-transformers
	$(PYTHON) examples/sentences.py

wheel: openblas $(VENV)/requirements.txt
	rm -rf target/wheels
	PATH="$(CURDIR)/$(VENV)/bin:$$PATH" maturin build --release --locked --out target/wheels

# Installs the wheel where the tests and the benchmarks find it.
module: wheel
	$(PYTHON) -m pip install --quiet --force-reinstall --no-deps target/wheels/*.whl

openblas:
	@scripts/install-openblas

$(VENV)/requirements.txt: scripts/requirements.txt
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet -r $<
	cp $< $@
