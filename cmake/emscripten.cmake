# A toolchain file that installs Emscripten from conda-forge. To use your own, pass its toolchain file instead.
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/downloads.cmake")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES UNSPECKLE_CACHE_DIR UNSPECKLE_CONDA)

if(NOT UNSPECKLE_CONDA)
  message(FATAL_ERROR "The npm package needs Emscripten. Install a conda client such as micromamba, or name your own "
                      "Emscripten: `make web OPTIONS=--toolchain=.../cmake/Modules/Platform/Emscripten.cmake`.")
endif()

set(emscripten_version 4.0.9)
unspeckle_conda_prefix(emscripten_prefix emscripten ${emscripten_version})
# The package above pins a Binaryen that cannot read what its own Clang writes.
unspeckle_conda_prefix(binaryen_prefix binaryen 121)
set(CMAKE_CXX_LINKER_LAUNCHER "${CMAKE_COMMAND}" -E env "EM_BINARYEN_ROOT=${binaryen_prefix}")
file(CREATE_LINK "${emscripten_prefix}/bin" "${CMAKE_BINARY_DIR}/tools" SYMBOLIC)

# A trial link would first build a set of system libraries that nothing else uses.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
include("${emscripten_prefix}/lib/emscripten-${emscripten_version}/cmake/Modules/Platform/Emscripten.cmake")
