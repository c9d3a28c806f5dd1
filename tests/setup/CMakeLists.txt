find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Runs one class of a Python test module, which support.py tells about this build. Further arguments are labels.
# "setup" marks what is about files and scripts, and so is left out of the sanitizer run.
function(unspeckle_add_setup_test name suite)
  add_test(NAME "Setup.${name}" COMMAND Python3::Interpreter -B -m unittest --verbose ${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set(environment
      "BUILD_DIR=${PROJECT_BINARY_DIR}" "CMAKE=${CMAKE_COMMAND}" "CPACK=${CMAKE_CPACK_COMMAND}"
      "CMAKE_GENERATOR=${CMAKE_GENERATOR}" "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}"
      "VERSION=${PROJECT_VERSION}")
  set_tests_properties("Setup.${name}" PROPERTIES ENVIRONMENT "${environment}" LABELS "${ARGN}"
                                                  SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
endfunction()

unspeckle_add_setup_test(WeightsFromFolder weights_test.Folder setup)
unspeckle_add_setup_test(WeightsFromConda weights_test.Conda setup)
unspeckle_add_setup_test(WeightsFromDownload weights_test.Download setup)
unspeckle_add_setup_test(SystemPackages system_packages_test setup)
unspeckle_add_setup_test(Library library_test setup)
unspeckle_add_setup_test(Example example_test)
unspeckle_add_setup_test(FetchContent packaging_test.FetchContent setup slow)
if(UNSPECKLE_INSTALL AND TARGET unspeckle_command)
  unspeckle_add_setup_test(Install packaging_test.Install setup slow)
  unspeckle_add_setup_test(DebianPackage packaging_test.DebianPackage setup slow)
endif()

set_property(TEST Setup.WeightsFromConda APPEND PROPERTY ENVIRONMENT "PEER_LIBRARY=${UNSPECKLE_PEER_LIBRARY}")

# The tests build these as a project of its own. This target is what shows them to clang-tidy.
add_library(consumer_sources OBJECT EXCLUDE_FROM_ALL consumer/consumer.c consumer/consumer.cpp)
target_link_libraries(consumer_sources PRIVATE unspeckle::unspeckle)
