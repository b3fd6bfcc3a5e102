PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

# The tests start labd hundreds of times, and each start would compile it anew.
unexport PYTHONDONTWRITEBYTECODE

# NumPy's idle threads would take a tenth of each of those starts.
test test-long test-staged test-outages test-optee test-windows soak: export OPENBLAS_NUM_THREADS = 1

.PHONY: demo serve docs test test-long test-staged test-outages soak test-install lint bench lock clean

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

demo: $(READY)
	mkdir -p build
	$(BIN)/labd run experiments/starter/experiment.yaml --db sqlite:///build/demo.db

serve: $(READY)
	mkdir -p build
	$(BIN)/labd serve --demo --local --bench virtual --db sqlite:///build/demo.db

# Writes docs/reference from the code.
docs: $(READY)
	$(BIN)/python -m docs.generate

# The tests mostly wait for emulated meters, so more of them run at once than there are cores.
test: $(READY)
	$(BIN)/pytest --numprocesses 5 --dist worksteal --ignore tests/install --ignore tests/devices/optee --ignore tests/devices/optee_core --ignore tests/devices/internal_api --ignore tests/windows --ignore-glob '*/staged' --ignore tests/runner/outages --ignore-glob '*/long' --ignore-glob '*/soak'

# Restarts, several hosts, long outages, large simulations and reports, and schemathesis on both databases.
test-long: $(READY)
	$(BIN)/pytest --numprocesses 4 --dist worksteal tests/*/long

# Real load shapes and silent faults, played in real time on slow and fast meters. The last keeps both cores busy.
test-staged: $(READY)
	$(BIN)/pytest --numprocesses 6 --dist worksteal tests/analysis/staged --ignore tests/analysis/staged/test_healthy.py
	$(BIN)/pytest -s tests/analysis/staged/test_healthy.py tests/profiling/staged

# A board that is away for 5 minutes, and a database for 70 s. They only wait.
test-outages: $(READY)
	$(BIN)/pytest tests/runner/outages

# 500 trials, with a fault in one first attempt of five. It takes about 20 minutes.
soak: $(READY)
	$(BIN)/pytest -s tests/runner/soak

# Installs labd into new environments, from a wheel and from a git URL. Needs the package index.
test-install: $(READY)
	$(BIN)/pytest tests/install

# The small TEE of experiments/minitee, for QEMU. Needs gcc-aarch64-linux-gnu, or gcc-arm-none-eabi with BOARD=virt-a15.
.PHONY: firmware
firmware:
	$(MAKE) -C devices/bare-tee

# A guest with real OP-TEE and the benchmarks, from Debian's packages, in build/optee.
.PHONY: optee-image test-optee
optee-image: $(READY)
	mkdir -p build
	flock build/optee.lock $(MAKE) --no-print-directory -f devices/optee/image/image.mk PYTHON3=$(abspath $(BIN)/python)

test-optee: optee-image
	$(BIN)/pytest --numprocesses 2 --dist worksteal tests/devices/optee --ignore tests/devices/optee/test_conformance.py

# A second guest, in build/optee-core, with the core that measures. Its source is Debian sid's, which may vanish, so
# .ci/run leaves these out. OPTEE_SOURCE=FOLDER names a copy of your own.
.PHONY: optee-core-image test-optee-core
OPTEE_CORE = flock build/optee.lock $(MAKE) --no-print-directory -f devices/optee/image/core.mk PYTHON3=$(abspath $(BIN)/python)
optee-core-image: optee-image
	$(OPTEE_CORE) image

test-optee-core: export OPENBLAS_NUM_THREADS = 1
test-optee-core: optee-core-image
	$(OPTEE_CORE) for-tests
	$(BIN)/pytest --numprocesses 2 --dist worksteal tests/devices/optee_core

# The portable Internal API: a static teebench for each machine, in build/internal-api. Needs each one's compiler.
.PHONY: internal-api test-internal-api
MACHINES ?= x86_64 aarch64 riscv64
internal-api:
	mkdir -p build
	set -e; for machine in $(MACHINES); do \
		flock build/internal-api.lock $(MAKE) -s -C devices/internal-api MACHINE=$$machine \
			OUT=$(abspath build/internal-api) MBEDTLS_DIR=$(abspath $(MBEDTLS_DIR)); \
	done

# The test vectors of NIST and of RFC 6979, as the package `cryptography` gathers them.
VECTORS := build/vectors/cryptography_vectors-50.0.2-py3-none-any.whl
$(VECTORS): | $(READY)
	$(BIN)/pip download --quiet --no-deps --only-binary :all: --dest $(@D) cryptography-vectors==50.0.2

# Needs qemu-user. The first file compares the library with real OP-TEE.
test-internal-api: export OPENBLAS_NUM_THREADS = 1
test-internal-api: internal-api optee-image $(VECTORS)
	$(BIN)/pytest --numprocesses 2 --dist worksteal tests/devices/optee/test_conformance.py tests/devices/internal_api

# labd in a Python for Windows, under Wine. Needs wine, binutils and micromamba.
.PHONY: test-windows
build/windows/ready: tests/windows/prepare.sh pyproject.toml requirements.lock | $(READY)
	bash tests/windows/prepare.sh $(abspath $(@D))
	touch $@

test-windows: $(READY) build/windows/ready
	$(BIN)/pytest tests/windows

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/lint-imports

# Each runs to its end, even after one has missed a goal. The first run installs the peers from the package index.
BENCHMARKS ?= overhead start ppk2 samples bursts pooling record scale history device_cost cpu_cost daemon run_page report limits logs
bench: $(READY)
	@missed=; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(BIN)/python -m benchmarks.$$name || missed="$$missed $$name"; \
	done; [ -z "$$missed" ] || { echo "Missed a goal, or failed:$$missed"; exit 1; }

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

clean:
	rm -rf .venv build dist *.egg-info
