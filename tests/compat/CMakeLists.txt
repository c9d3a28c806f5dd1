if(NOT TARGET unspeckle_oidn)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

# The tests spend their time in the library, and compile in half the time this way.
add_compile_options(-O0)
include_directories("${PROJECT_SOURCE_DIR}/compat")

unspeckle_add_test(
  oidn_test
  SOURCES cycles_test.cpp library_test.cpp
  LIBRARIES unspeckle_oidn unspeckle_test_support Threads::Threads)
if(UNSPECKLE_WEBGPU)
  add_test(NAME Oidn.OnWebGpu COMMAND oidn_test --gtest_filter=OidnLibrary.Async*)
  set_tests_properties(Oidn.OnWebGpu PROPERTIES ENVIRONMENT UNSPECKLE_DEVICE=webgpu LABELS slow)
endif()
if(UNSPECKLE_CUDA)
  target_sources(oidn_test PRIVATE cuda_test.cpp)
  target_link_libraries(oidn_test PRIVATE unspeckle_engine)
  find_package(Vulkan QUIET)
  if(Vulkan_FOUND)
    target_sources(oidn_test PRIVATE vulkan_test.cpp)
    target_link_libraries(oidn_test PRIVATE Vulkan::Vulkan)
  else()
    message(STATUS "No Vulkan headers: external memory and semaphores will not be tested")
  endif()
endif()

unspeckle_add_test(
  oidn_differential_test
  SOURCES differential_test.cpp random_calls.cpp
  LIBRARIES unspeckle_test_support ${CMAKE_DL_LIBS})
unspeckle_use_peer(oidn_differential_test)
add_dependencies(oidn_differential_test unspeckle_oidn)
target_compile_definitions(oidn_differential_test PRIVATE UNSPECKLE_OIDN_LIBRARY="$<TARGET_FILE:unspeckle_oidn>"
                                                          UNSPECKLE_WEIGHTS_FOLDER="${unspeckle_weights_folder}")

# ThreadSanitizer sees the front and the engine, which is where threads meet. The back ends are linked as they are.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  get_target_property(front unspeckle_oidn SOURCES)
  list(FILTER front EXCLUDE REGEX cuda)
  list(TRANSFORM front PREPEND "${PROJECT_SOURCE_DIR}/compat/oidn/")
  file(GLOB engine "${PROJECT_SOURCE_DIR}/src/engine/*.cpp")
  add_library(oidn_sanitized OBJECT ${front} "${PROJECT_SOURCE_DIR}/compat/oidn/cuda_absent.cpp" ${engine})
  # As one file, which is quick to compile. Its parts are linted with their own targets.
  set_target_properties(oidn_sanitized PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
  target_compile_definitions(oidn_sanitized PRIVATE UNSPECKLE_VERSION="${PROJECT_VERSION}")
  target_compile_options(oidn_sanitized PUBLIC -fsanitize=thread -g1)
  target_link_libraries(oidn_sanitized PUBLIC unspeckle_engine -fsanitize=thread)

  add_executable(oidn_threads_test threads_test.cpp)
  set_target_properties(oidn_threads_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_link_libraries(oidn_threads_test PRIVATE oidn_sanitized unspeckle_test_support GTest::gtest_main)
  add_test(NAME Oidn.ThreadSanitizer COMMAND oidn_threads_test)
  set_tests_properties(Oidn.ThreadSanitizer PROPERTIES ENVIRONMENT "UNSPECKLE_WEIGHTS_DIR=${unspeckle_weights_folder}")
endif()

# Runs one class of a Python test module, with the support code of the set-up tests. Further arguments are properties.
function(unspeckle_add_oidn_script name suite)
  add_test(NAME "Oidn.${name}" COMMAND Python3::Interpreter -B -m unittest --verbose ${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set(environment "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/setup" "BUILD_DIR=${PROJECT_BINARY_DIR}" "CMAKE=${CMAKE_COMMAND}"
                  "VERSION=${PROJECT_VERSION}" "PEER_LIBRARY=${UNSPECKLE_PEER_LIBRARY}" UNSPECKLE_DEVICE=cpu)
  set_tests_properties("Oidn.${name}" PROPERTIES ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "OK \\(skipped=" ${ARGN})
endfunction()

if(TARGET unspeckle_oidn_command)
  unspeckle_add_oidn_script(CommandAgainstIntel command_test.AgainstIntel)
  unspeckle_add_oidn_script(CommandConventions command_test.Conventions)
endif()
# Alone, because one of Intel's cases compares times.
unspeckle_add_oidn_script(IntelPrograms intel_programs_test LABELS slow RUN_SERIAL ON)

# Python cannot load a library that has AddressSanitizer.
if(UNSPECKLE_CONDA AND NOT UNSPECKLE_LINT AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  unspeckle_conda_prefix(ospray_prefix ospray 3.2.0)
  unspeckle_add_oidn_script(Ospray ospray_test LABELS slow)
  set_property(TEST Oidn.Ospray APPEND PROPERTY ENVIRONMENT "OSPRAY_PREFIX=${ospray_prefix}")
else()
  add_test(NAME Oidn.Ospray COMMAND "${CMAKE_COMMAND}" -E echo "Skipped. It needs a conda client, and no sanitizer")
  set_tests_properties(Oidn.Ospray PROPERTIES SKIP_REGULAR_EXPRESSION Skipped LABELS slow)
endif()
