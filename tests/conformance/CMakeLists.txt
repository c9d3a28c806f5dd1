unspeckle_add_test(
  conformance_test
  SOURCES cpu_test.cpp pixels_test.cpp streaming_test.cpp
  LIBRARIES unspeckle_engine unspeckle_test_support)
add_dependencies(conformance_test unspeckle_weights)
target_compile_definitions(conformance_test PRIVATE UNSPECKLE_WEIGHTS_FOLDER="${unspeckle_weights_folder}")
