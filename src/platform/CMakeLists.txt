# Each system's folder has the same files, behind the headers here.
if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()
set(particular dynamic_library.cpp file_system.cpp graphics.cpp path.cpp process.cpp resource_folder.cpp)
list(TRANSFORM particular PREPEND ${system}/)

add_library(unspeckle_platform STATIC atomic_file.cpp thread_pool.cpp wildcards.cpp ${particular})
target_link_libraries(unspeckle_platform PUBLIC unspeckle_core PRIVATE TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})
# The libraries take only the objects that they call.
set_target_properties(unspeckle_platform PROPERTIES UNITY_BUILD OFF)
