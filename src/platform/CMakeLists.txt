# Each system's folder has the same files, behind the headers here.
if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()
set(particular cxx_library.cpp dynamic_library.cpp file_system.cpp graphics.cpp path.cpp process.cpp
               resource_folder.cpp threads.cpp)
list(TRANSFORM particular PREPEND ${system}/)

add_library(unspeckle_platform STATIC abort_guard.cpp atomic_file.cpp instruction_sets.cpp thread_pool.cpp wildcards.cpp ${particular})
target_link_libraries(unspeckle_platform PUBLIC unspeckle_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Highway's headers are all that is needed of it.
find_path(UNSPECKLE_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
target_include_directories(unspeckle_platform SYSTEM PUBLIC "${UNSPECKLE_HIGHWAY_INCLUDE_DIR}")
# The libraries take only the objects that they call.
set_target_properties(unspeckle_platform PROPERTIES UNITY_BUILD OFF)

if(WIN32)
  target_sources(unspeckle_platform PRIVATE windows/call_once.cpp)
  target_compile_definitions(unspeckle_platform PRIVATE NOMINMAX WIN32_LEAN_AND_MEAN)
  target_link_libraries(unspeckle_platform PRIVATE shlwapi)
endif()

# What a command needs beside its code: on Windows, UTF-8 in its environment and paths of any length.
add_library(unspeckle_command_resources INTERFACE)
if(WIN32)
  target_sources(unspeckle_command_resources INTERFACE windows/command.rc)
endif()
