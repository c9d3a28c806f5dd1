# Short names for the CMake presets, with the system packages that each needs. See docs/building.md.
#
#   WEIGHTS=DIR    take the trained models from this folder
#   CONDA=OFF      use no conda client
#   SETUP=OFF      install no system packages
#   PREFIX=DIR     where `make install` puts things
#   JOBS=N         compilers and tests at a time
#   OPTIONS=...    more arguments for CMake
#   GPU=ARCH       the GPU that `make training` builds for too: native, or sm_90
#   FILES=REGEX    the sources that `make lint` gives to clang-tidy

# The environment may use these names for other things, so only the command line sets them.
WEIGHTS =
CONDA =
SETUP =
OPTIONS =
FILES =
GPU =
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local

# A shell expands no ~ inside quotes.
path = "$(if $(filter ~/%,$(firstword $1)),$$HOME/$(subst ^~/,,^$1),$1)"

setup = $(if $(filter OFF,$(SETUP)),true,scripts/install-packages.sh)
options = $(if $(WEIGHTS),-DUNSPECKLE_WEIGHTS_DIR=$(call path,$(WEIGHTS))) \
          $(if $(CONDA),-DUNSPECKLE_CONDA=$(call path,$(CONDA))) $(OPTIONS)
build = cmake --build --parallel $(JOBS) --preset
run_tests = ctest --parallel $(JOBS) --preset
# A machine without Node gets the one that comes with Emscripten.
npm = cd web && PATH="$$PATH:$(CURDIR)/build/web/tools" npm
# Emscripten comes from conda-forge, and the native code must not need that.
has_conda = $(if $(CONDA),$(filter-out OFF,$(CONDA)),$(shell which micromamba mamba conda))
with_conda = $(if $(has_conda),$(MAKE) --no-print-directory $1,echo "Skipped \`make $1\`: there is no conda client")
pack = cpack --config build/$1/CPackConfig.cmake -B build/$1 && mv build/$1/unspeckle-*-x64.* build/
test_package = cd tests/packages && PYTHONPATH=../setup BUILD_DIR="$(CURDIR)/build" CMAKE=cmake \
               VERSION=$(shell sed -n 's/^  VERSION //p' CMakeLists.txt) python3 -B -m unittest --verbose

.PHONY: all demo quick test test-build web web-tools web-lint web-format web-demo web-test \
        tarball wheel linux-test \
        training training-test training-lint renders fuzzers lint format install package clean
.NOTPARALLEL:

all:
	@$(setup) build
	cmake --preset release $(options)
	$(build) release

demo: all
	@mkdir -p build/demo
	build/bin/unspeckle denoise samples/room.exr -o build/demo/room.clean.exr
	build/bin/unspeckle compare samples/room.exr build/demo/room.clean.exr \
	  --png build/demo/before-after.png --no-difference
	@echo
	@echo "The denoised render: build/demo/room.clean.exr"
	@echo "Before and after:    build/demo/before-after.png"

test-build:
	@$(setup) build test package
	cmake --preset test $(options)
	$(build) test

quick: test-build
	$(run_tests) quick

# The second build takes the first one's models, so that WEIGHTS needs saying only once.
test: test-build
	$(run_tests) test
	cmake --preset sanitize $(options) -DUNSPECKLE_WEIGHTS_DIR=build/lib/unspeckle/weights
	$(build) sanitize
	$(run_tests) sanitize
	@$(call with_conda,web-test)
	@$(call with_conda,training-test)

web-tools:
	@$(setup) web
	cmake --preset web $(options)
	@$(MAKE) --no-print-directory web/node_modules/.package-lock.json

web/node_modules/.package-lock.json: web/package-lock.json
	$(npm) ci --ignore-scripts --include=dev --no-audit --no-fund

web: web-tools
	$(build) web
	$(npm) run build

web-lint web-format: web-tools
	$(npm) run $(@:web-%=%)

# Builds the page into web/demo/dist and serves it.
web-demo: web
	$(npm) run demo

# The tests compare with the native command.
web-test: all web
	@$(setup) web-test
	$(build) web --target lavapipe
	$(npm) test

tarball:
	@$(setup) portable
	cmake --preset portable $(options) -DUNSPECKLE_BUILD_PYTHON=OFF
	$(build) portable
	$(call pack,portable)

# The stable ABI that nanobind needs begins with Python 3.12.
wheel:
	@$(setup) portable
	for version in 3.11 3.12; do \
	  cmake --preset portable $(options) -U '*Python_*' -U nanobind_DIR -U 'NB_*' -DUNSPECKLE_BUILD_PYTHON=ON \
	    -DUNSPECKLE_PYTHON_VERSION=$$version && $(build) portable --target unspeckle_wheel || exit; \
	done

linux-test: all tarball wheel
	$(test_package) linux_test

training:
	cmake -S training -B build/training $(if $(GPU),-DUNSPECKLE_TRAINING_GPU=$(GPU)) $(options)
	cmake --build build/training --parallel $(JOBS)

training-test: all training
	@$(setup) training
	build/training/python -m pytest training/tests

training-lint: training
	build/training/python -m mypy --cache-dir build/lint/mypy-training --exclude tests training

# This takes hours of one core.
renders: all
	@$(setup) training renders
	@$(MAKE) --no-print-directory training OPTIONS=-DUNSPECKLE_TRAINING_OSPRAY=ON
	training/renderers/render_sets.sh tuning judging splatted training

fuzzers:
	@$(setup) build fuzz
	cmake --preset fuzz $(options)
	$(build) fuzz

lint:
	@$(setup) build test lint
	cmake --preset lint $(options)
	scripts/lint.sh check $(JOBS) $(if $(FILES),'$(FILES)')
	@$(call with_conda,web-lint)
	@$(call with_conda,training-lint)

format:
	@$(setup) lint
	scripts/lint.sh format
	@$(call with_conda,web-format)

install: all
	cmake --install build --strip --prefix $(call path,$(PREFIX))

package: all
	@$(setup) package
	cpack --config build/CPackConfig.cmake -B build/package

clean:
	rm -rf build web/assets web/dist
