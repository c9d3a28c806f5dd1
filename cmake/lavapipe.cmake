# Links a file to the manifest of conda-forge's software Vulkan driver, since Dawn finds no adapter on Debian's:
#
#   cmake -DMANIFEST=file -DUNSPECKLE_CACHE_DIR=... -DUNSPECKLE_CONDA=... -P lavapipe.cmake
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")

unspeckle_conda_prefix(prefix mesa-lavapipe 26.2.3)
file(GLOB manifest "${prefix}/share/vulkan/icd.d/*.json")
file(CREATE_LINK "${manifest}" "${MANIFEST}" SYMBOLIC)
