if(NOT TARGET unspeckle_files)
  return()
endif()

# Makes and reads image files with the codecs' own interfaces, so that no test judges our code by our code.
add_library(unspeckle_file_fixtures STATIC fixtures.cpp tagged_fixtures.cpp)
target_include_directories(unspeckle_file_fixtures PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(unspeckle_file_fixtures PUBLIC unspeckle_files)

unspeckle_add_test(
  files_test
  SOURCES exr_test.cpp formats_test.cpp layers_test.cpp orientation_test.cpp radiance_test.cpp tiff_test.cpp sequence_test.cpp
  LIBRARIES unspeckle_file_fixtures)
