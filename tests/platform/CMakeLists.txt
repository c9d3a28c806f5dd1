unspeckle_add_test(
  platform_test
  SOURCES file_system_test.cpp instruction_sets_test.cpp thread_pool_test.cpp wildcards_test.cpp
  LIBRARIES unspeckle_platform)

if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize AND NOT CMAKE_CROSSCOMPILING)
  add_executable(thread_pool_races thread_pool_test.cpp "${PROJECT_SOURCE_DIR}/src/platform/thread_pool.cpp")
  set_target_properties(thread_pool_races PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests"
                                                     EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(thread_pool_races PRIVATE -fsanitize=thread -O0 -g1)
  target_link_libraries(thread_pool_races PRIVATE unspeckle_platform GTest::gtest_main -fsanitize=thread)
  add_test(NAME ThreadPool.ThreadSanitizer COMMAND thread_pool_races)
endif()
