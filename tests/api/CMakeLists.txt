unspeckle_add_test(
  api_test
  SOURCES api_test.cpp findings_test.cpp shot_test.cpp
  LIBRARIES unspeckle::unspeckle unspeckle_test_support)

# A program of its own, because it replaces operator new. It holds the library's code, since the library has its own.
unspeckle_add_test(
  allocation_test
  SOURCES allocation_test.cpp $<TARGET_OBJECTS:unspeckle>
  LIBRARIES unspeckle_engine unspeckle_test_support)
target_include_directories(allocation_test PRIVATE "${PROJECT_SOURCE_DIR}/include")

unspeckle_add_test(
  operations_test
  SOURCES operations_test.cpp run_list_test.cpp
  LIBRARIES unspeckle_engine unspeckle_test_support)
