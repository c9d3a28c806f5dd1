find_package(GTest REQUIRED)
include(GoogleTest)

# unspeckle_add_test(NAME SOURCES ... LIBRARIES ...) builds one GoogleTest program. Suites and parameters whose names begin
# with "Slow" get the label "slow", which the quick subset leaves out. Suites named "Serial..." run alone.
function(unspeckle_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  # Tests spend their time in the library and the support code, and optimising their macros takes longer than they run.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} TEST_FILTER "-Slow*:*/Slow*:Serial*" NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
  gtest_discover_tests(${name} TEST_FILTER "Serial*" NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES RUN_SERIAL ON)
  gtest_discover_tests(${name} TEST_FILTER "Slow*:*/Slow*" NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES LABELS slow)
endfunction()

# Each folder that has a CMakeLists.txt is a group of tests.
file(GLOB groups CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(group IN LISTS groups)
  cmake_path(GET group PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
