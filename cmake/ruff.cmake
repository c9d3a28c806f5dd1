# Links Python's linter into the build folder, for scripts/lint.sh. Debian 12 has none.
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")

if(UNSPECKLE_CONDA)
  unspeckle_conda_prefix(ruff_prefix ruff 0.16.9)
endif()
find_program(UNSPECKLE_RUFF ruff HINTS "${ruff_prefix}/bin")
if(UNSPECKLE_RUFF)
  file(CREATE_LINK "${UNSPECKLE_RUFF}" "${PROJECT_BINARY_DIR}/ruff" SYMBOLIC)
endif()
