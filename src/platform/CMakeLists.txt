# What is particular to a system is in its own folder, behind the headers here.
set(particular cxx_library.cpp dynamic_library.cpp file_system.cpp graphics.cpp path.cpp process.cpp
               resource_folder.cpp threads.cpp)
list(TRANSFORM particular PREPEND posix/)

add_library(unspeckle_platform STATIC abort_guard.cpp atomic_file.cpp instruction_sets.cpp thread_pool.cpp wildcards.cpp ${particular})
target_link_libraries(unspeckle_platform PUBLIC unspeckle_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Highway's headers are all that is needed of it.
find_path(UNSPECKLE_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
target_include_directories(unspeckle_platform SYSTEM PUBLIC "${UNSPECKLE_HIGHWAY_INCLUDE_DIR}")
# The libraries take only the objects that they call.
set_target_properties(unspeckle_platform PROPERTIES UNITY_BUILD OFF)
