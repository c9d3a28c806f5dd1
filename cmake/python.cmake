# A Python with all that builds, tests, checks and packs the Python package, unless Python_EXECUTABLE names another.
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")

set(UNSPECKLE_PYTHON_VERSION 3.12 CACHE STRING "3.12, whose wheel also serves all later versions, or 3.11")

if(UNSPECKLE_CONDA AND NOT Python_EXECUTABLE)
  if(UNSPECKLE_PYTHON_VERSION STREQUAL 3.11) # which only builds and tries a wheel
    unspeckle_conda_prefix(python_prefix python 3.11.17 auditwheel==6.6.0 cryptography distributed nanobind==2.12.0 numpy
                           patchelf==0.19.2 pip pytest==9.1.1 scikit-build-core==1.1.1)
  else()
    unspeckle_conda_prefix(
      python_prefix python 3.12.15 auditwheel==6.6.0 cryptography==50.0.2 distributed==2026.8.0 mypy==1.20.0
      nanobind==2.12.0 numpy==2.5.4 patchelf==0.19.2 pip pytest==9.1.1 scikit-build-core==1.1.1)
  endif()
  set(Python_EXECUTABLE "${python_prefix}/bin/python")
endif()
