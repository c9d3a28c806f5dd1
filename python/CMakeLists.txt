# The extension, and the package around it. Under pip, scikit-build-core names the Python; otherwise it is conda-forge's.
if(NOT SKBUILD)
  include("${PROJECT_SOURCE_DIR}/cmake/python.cmake")
  if(NOT Python_EXECUTABLE)
    set(lack "The Python package needs a conda client or Python_EXECUTABLE")
    message(STATUS "${lack}")
    add_custom_target(unspeckle_wheel COMMAND "${CMAKE_COMMAND}" -E echo "${lack}" COMMAND "${CMAKE_COMMAND}" -E false VERBATIM)
    add_test(NAME Python COMMAND "${CMAKE_COMMAND}" -E echo "Skipped. ${lack}")
    set_tests_properties(Python PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
    return()
  endif()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
# nanobind takes these two for the sign that the stable ABI can be had. CMake makes them only from 3.26, and on Linux
# there is nothing to them.
add_library(Python::SABIModule INTERFACE IMPORTED)
set(Python_SOSABI abi3)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(OpenEXR REQUIRED)

nanobind_add_module(
  unspeckle_python STABLE_ABI NB_SUPPRESS_WARNINGS
  native/engine.cpp native/module.cpp native/process.cpp native/tensor.cpp native/workflow.cpp)
target_link_libraries(unspeckle_python PRIVATE unspeckle_console unspeckle_workflow)
target_link_options(unspeckle_python PRIVATE "LINKER:--exclude-libs,ALL")
add_dependencies(unspeckle_python unspeckle_command)
# nanobind's own sources are compiled here, and are not ours to warn about or to lint.
get_target_property(libraries unspeckle_python LINK_LIBRARIES)
list(FILTER libraries INCLUDE REGEX "^nanobind")
set_target_properties(${libraries} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(${libraries} PRIVATE -w)

# Links make this folder's `unspeckle` a whole package, for PYTHONPATH.
set(package "${CMAKE_CURRENT_BINARY_DIR}/unspeckle")
set_target_properties(unspeckle_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}"
                                                  INSTALL_RPATH "$ORIGIN/lib")
file(MAKE_DIRECTORY "${package}")
file(GLOB sources CONFIGURE_DEPENDS unspeckle/*.py unspeckle/*.pyi unspeckle/py.typed unspeckle/farm)
foreach(source IN LISTS sources CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
endforeach()

# A wheel holds no links, so the library goes in under the name that the loader asks for.
set(CMAKE_INSTALL_MESSAGE NEVER)
set(component COMPONENT python EXCLUDE_FROM_ALL)
set_property(TARGET unspeckle_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS unspeckle_python LIBRARY DESTINATION unspeckle ${component})
install(TARGETS unspeckle_command RUNTIME DESTINATION unspeckle/bin ${component})
install(FILES $<TARGET_FILE:unspeckle> RENAME $<TARGET_SONAME_FILE_NAME:unspeckle> DESTINATION unspeckle/lib ${component})
install(DIRECTORY "${unspeckle_weights_folder}" DESTINATION unspeckle/lib/unspeckle ${component})
install(FILES ${unspeckle_wgpu_copy} DESTINATION unspeckle/lib/unspeckle ${component})
install(DIRECTORY "${unspeckle_licenses_folder}" DESTINATION unspeckle ${component})
if(SKBUILD)
  return()
endif()

unspeckle_add_conda_license(nanobind "${python_prefix}")
install(DIRECTORY unspeckle DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
add_custom_target(
  unspeckle_wheel
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/make_wheel.py" "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}"
          "${PROJECT_SOURCE_DIR}/build/wheel" $<$<BOOL:${UNSPECKLE_PLATFORM}>:manylinux_2_28_x86_64>
  DEPENDS unspeckle_python
  COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)

if(UNSPECKLE_LINT)
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/interpreter" "${Python_EXECUTABLE}") # for scripts/lint.sh
endif()
if(UNSPECKLE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
