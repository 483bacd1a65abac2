# Each target installs what it needs into .venv and build/. Nothing else on the machine changes.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
GPU_PYTHON := $(shell command -v $(PYTHON))
GPU_PATH := $(PATH)
export PATH := $(CURDIR)/$(BIN):$(PATH)

CPP_FILES = $(shell find include src python/bindings tests benchmarks examples -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')

.PHONY: help demo test test-cpp test-python test-full sanitize fuzz spills gpu-check lint lint-quick lint-tools lint-tidy format reference bench install clean
.NOTPARALLEL:

help:
	@echo "make demo        build, and recolour one photograph with the colours of another"
	@echo "make test        the C++ and Python tests"
	@echo "make test-full   those, the sanitizers, every CUDA architecture, and every way of installing"
	@echo "make sanitize    the C++ tests under the address, undefined-behaviour and thread sanitizers"
	@echo "make fuzz        the parsers of files and of the hub's frames under libFuzzer (needs clang-19)"
	@echo "make gpu-check   on a machine with a GPU: build, test and time the CUDA back end, offline"
	@echo "make lint        clang-format, clang-tidy, ruff and mypy (make format mends the layout)"
	@echo "make reference   the reference pages of the manual, from docstrings and headers"
	@echo "make bench       the benchmarks, beside their peers (NAME=exact, for example, runs one)"

$(VENV)/ready:
	@$(PYTHON) scripts/check_toolchain.py "$(CXX)"
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	@touch $@

# One dependency group of pyproject.toml.
.PRECIOUS: $(VENV)/%.group
$(VENV)/%.group: pyproject.toml $(VENV)/ready
	$(PIP) --group $*
	@touch $@

# One architecture is quick to compile, and newer GPUs run its PTX.
CUDA ?= AUTO
WERROR ?= OFF
install: $(VENV)/build.group
	CUDAARCHS=$${CUDAARCHS:-80} $(PIP) --no-build-isolation --config-settings build-dir=build/python \
		--config-settings cmake.define.LONGGRAIN_CUDA=$(CUDA) \
		--config-settings cmake.define.LONGGRAIN_WERROR=$(WERROR) --editable .

demo: CUDA = OFF
demo: install
	@mkdir -p build
	$(BIN)/python examples/recolor_demo.py build/recolored.png

# $(call build,folder,CMake options,target)
build = $(BIN)/cmake -S . -B build/$(1) -G Ninja -DLONGGRAIN_WERROR=ON -DLONGGRAIN_HUB=ON --log-level=WARNING $(2) \
	&& $(BIN)/cmake --build build/$(1) --target $(3)
SANITIZED := -DLONGGRAIN_TESTS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1" -DCMAKE_CXX_COMPILER_LAUNCHER=
WITH_MPI := -DLONGGRAIN_MPI=ON -DMPI_HOME="$(CURDIR)/$(VENV)"

EMULATOR := LONGGRAIN_EMULATOR=$(CURDIR)/build/release/tests/emulator/liblonggrain_emulator.so

test: test-cpp test-python

test-cpp: $(VENV)/build.group $(VENV)/mpich.group
	$(call build,release,-DLONGGRAIN_TESTS=ON $(WITH_MPI),all)
	$(BIN)/ctest --test-dir build/release --output-on-failure

test-python: install $(VENV)/test.group
	$(call build,release,-DLONGGRAIN_TESTS=ON,longgrain_emulator_library emulated_dense_step)
	$(EMULATOR) $(BIN)/pytest

test-full: test sanitize spills
	$(EMULATOR) $(BIN)/pytest -m slow

sanitize: $(VENV)/build.group
	$(call build,address,$(SANITIZED) "-DLONGGRAIN_SANITIZE=address$(comma)undefined$(comma)float-cast-overflow",longgrain_tests longgrain_hub_tests device_tests)
	build/address/tests/cpp/longgrain_tests --gtest_brief=1
	build/address/tests/cpp/hub/longgrain_hub_tests --gtest_brief=1
	$(BIN)/ctest --test-dir build/address/tests/device --output-on-failure
	$(call build,thread,$(SANITIZED) -DLONGGRAIN_SANITIZE=thread,longgrain_tests longgrain_hub_tests device_tests)
	$(FIXED_ADDRESSES) build/thread/tests/cpp/longgrain_tests --gtest_brief=1 --gtest_filter='*Thread*'
	$(FIXED_ADDRESSES) build/thread/tests/cpp/hub/longgrain_hub_tests --gtest_brief=1
	$(FIXED_ADDRESSES) $(BIN)/ctest --test-dir build/thread/tests/device --output-on-failure

FUZZ_CXX ?= clang++-19
FUZZ_SECONDS ?= 25
FUZZ_FLAGS := -std=c++20 -O1 -g1 -Iinclude -Isrc -Itests/cpp -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all \
	-fsanitize=fuzzer,address,undefined,float-cast-overflow
FUZZ_OBJECTS := $(patsubst %.cpp,build/fuzz/%.o,$(wildcard src/io/*.cpp) \
	$(addprefix src/base/,isa.cpp monitor.cpp resources.cpp team.cpp))
HUB_FUZZ_OBJECTS := $(patsubst %.cpp,build/fuzz/%.o,tests/cpp/hub/fuzz.cpp src/base/buffer.cpp src/base/resources.cpp \
	$(addprefix src/hub/,arena.cpp block.cpp job.cpp messages.cpp net/frame.cpp))
.SECONDARY: $(FUZZ_OBJECTS) build/fuzz/svmlight.fuzzer build/fuzz/matrix_market.fuzzer
-include $(FUZZ_OBJECTS:.o=.d) $(HUB_FUZZ_OBJECTS:.o=.d)

build/fuzz/%.o: %.cpp
	@mkdir -p $(@D)
	$(FUZZ_CXX) $(FUZZ_FLAGS) -MMD -MP -c $< -o $@

build/fuzz/%.fuzzer: tests/cpp/io/fuzz.cpp tests/cpp/io/outcomes.hpp $(FUZZ_OBJECTS)
	$(FUZZ_CXX) $(FUZZ_FLAGS) $(if $(filter svmlight,$*),-DLONGGRAIN_FUZZ_SVMLIGHT) $< $(FUZZ_OBJECTS) -o $@

build/fuzz/hub.fuzzer: $(HUB_FUZZ_OBJECTS)
	$(FUZZ_CXX) $(FUZZ_FLAGS) $^ -o $@

FUZZ_SEEDS = tests/cpp/io/corpus/$*
fuzz-hub: FUZZ_SEEDS = tests/cpp/hub/corpus
fuzz: fuzz-svmlight fuzz-matrix_market fuzz-hub
fuzz-%: build/fuzz/%.fuzzer
	@mkdir -p build/fuzz/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=400 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
		-artifact_prefix=build/fuzz/$*- build/fuzz/corpus/$* $(FUZZ_SEEDS)

spills: $(VENV)/build.group
	$(call build,spills,-DLONGGRAIN_CUDA=ON,longgrain_check_spills)

# With the machine's own Python and tools, and not those of .venv.
gpu-check:
	@PATH="$(GPU_PATH)" "$(GPU_PYTHON)" scripts/gpu_check.py $(if $(EMULATED),--emulated)

comma := ,
# ThreadSanitizer before g++ 14 cannot start under the wide address randomisation of new kernels.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

# clang-tidy sees the kernels through tests/emulator/backend.cpp. These two need CUDA itself.
UNLINTABLE = $(if $(shell command -v nvcc),,%/cuda_runtime.cpp %/with_cuda.cpp)

lint: lint-quick lint-tidy

lint-quick: install $(VENV)/lint.group $(VENV)/test.group
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lint-tools: $(VENV)/build.group $(VENV)/lint.group $(VENV)/mpich.group

lint-tidy: lint-tools
	$(BIN)/cmake -S . -B build/lint -G Ninja --log-level=WARNING -DCMAKE_EXPORT_COMPILE_COMMANDS=ON $(WITH_MPI) \
		-DLONGGRAIN_TESTS=ON -DLONGGRAIN_BENCHMARKS=ON -DLONGGRAIN_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python"
	$(BIN)/python scripts/run_clang_tidy.py $(if $(DEEP),--deep) build/lint $(filter-out $(UNLINTABLE),$(filter %.cpp,$(CPP_FILES)))

format: $(VENV)/lint.group
	$(BIN)/clang-format -i $(CPP_FILES)
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

reference: install $(VENV)/test.group
	$(BIN)/python scripts/write_reference.py

# The release of POT that the grid benchmark times beside the newest.
build/pot-0.9.6: | $(VENV)/ready
	$(PIP) --no-deps --target $@ pot==0.9.6

# LIBMF's own build leaves out its AVX kernels and OpenMP. If it fails, the benchmark goes on without it.
LIBMF_FLAGS = -O3 -fopenmp -DUSEOMP $(if $(shell grep -sw -m1 avx /proc/cpuinfo),-march=native -DUSEAVX)
build/libmf: | $(VENV)/ready
	-CFLAGS="$(LIBMF_FLAGS)" CXXFLAGS="$(LIBMF_FLAGS)" LDFLAGS=-fopenmp \
	  $(PIP) --no-deps --no-cache-dir --no-binary libmf --target $@ libmf==0.9.2

# gconcord's own build uses only SSE2. If it does not compile, its benchmark runs without it.
GCONCORD_FLAGS = -O3 -DNDEBUG -march=native
build/gconcord: | $(VENV)/ready
	-CFLAGS="$(GCONCORD_FLAGS)" CXXFLAGS="$(GCONCORD_FLAGS)" \
	  $(PIP) --no-deps --no-cache-dir --target $@ gconcord==1.0.2

build/liblinear-multicore: | $(VENV)/ready
	$(PIP) --no-deps --target $@ liblinear-multicore

bench: install $(VENV)/bench.group build/gconcord build/liblinear-multicore build/libmf build/pot-0.9.6
	$(call build,bench,-DLONGGRAIN_BENCHMARKS=ON,all)
	$(BIN)/python benchmarks/run.py $(NAME)

clean:
	rm -rf build $(VENV)
