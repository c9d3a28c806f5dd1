unspeckle_add_test(
  platform_test
  SOURCES wildcards_test.cpp
  LIBRARIES unspeckle_platform)
