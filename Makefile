# A thin front for CMake. Every target first installs what it needs: see scripts/setup.

BUILD ?= build
CMAKE_FLAGS ?=
BENCHMARKS ?= ingest rollup contracts consent negotiate compute watches search
PYTHON := /usr/bin/python3
DUCKDB_DIR ?= $(CURDIR)/.deps/duckdb
export DUCKDB_DIR
MOSQUITTO_PATH = $$PATH:/usr/sbin:$(CURDIR)/.deps/mosquitto/usr/sbin:$(CURDIR)/.deps/mosquitto/usr/bin

C_FILES = $(shell find src tests -name '*.[ch]')
TYPED_PYTHON = $(wildcard scripts/*.py bench/*.py examples/*/*.py storlets/*.py)

.PHONY: all configure demo test test-sanitized interop bench lint format clean

all: configure
	@cmake --build $(BUILD) --target weir

configure:
	@scripts/setup build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DDUCKDB_DIR="$(DUCKDB_DIR)" \
		$(CMAKE_FLAGS) >/dev/null

demo: all
	@scripts/setup demo
	@$(BUILD)/weir demo --data $(BUILD)/demo

test:
	@scripts/setup test
	@$(MAKE) --no-print-directory configure
	@cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error -j 2
	PATH="$(MOSQUITTO_PATH)" WEIR="$(abspath $(BUILD))/weir" $(PYTHON) -m pytest -q -rs tests/e2e
	WEIR="$(abspath $(BUILD))/weir" npm --prefix console --silent test

test-sanitized:
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitized \
		CMAKE_FLAGS="$(CMAKE_FLAGS) -DWEIR_SANITIZE=address,undefined"

interop:
	@scripts/setup test interop
	@$(MAKE) --no-print-directory configure
	@cmake --build $(BUILD) --target weir test_store store_probe
	WEIR="$(abspath $(BUILD))/weir" $(PYTHON) -m pytest -q -rs tests/interop

bench: all
	@scripts/setup bench
	@status=0; for each in $(BENCHMARKS); do echo; echo "bench/$$each.py"; \
		PATH="$(MOSQUITTO_PATH)" $(PYTHON) -B bench/$$each.py --weir $(BUILD)/weir \
			--scratch $(BUILD) || status=1; \
	done; exit $$status

lint:
	@scripts/setup test lint
	@$(MAKE) --no-print-directory configure
	@clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) scripts/check_includes.py
	.deps/lint/bin/ruff check .
	.deps/lint/bin/ruff format --check .
	$(PYTHON) -m mypy --strict $(TYPED_PYTHON)
	shellcheck scripts/setup .ci/run examples/hub.sh examples/*/run.sh
	npm --prefix console --silent run lint
	@echo clang-tidy
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -n 1 -P "$$(nproc)" clang-tidy --quiet -p $(BUILD)

format:
	@scripts/setup lint
	@clang-format -i $(C_FILES)
	.deps/lint/bin/ruff format .
	npm --prefix console --silent run format

clean:
	rm -rf $(BUILD)
