add_executable(path_tracer path_tracer.cpp)
target_link_libraries(path_tracer PRIVATE unspeckle::unspeckle)
set_target_properties(path_tracer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
