# Open Image Denoise's own library, which the tests compare with. Nothing links it.
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/oidn.cmake")

set(UNSPECKLE_PEER_LIBRARY "" CACHE FILEPATH "libOpenImageDenoise.so.2, for tests that compare with it")
if(UNSPECKLE_CONDA AND NOT EXISTS "${UNSPECKLE_PEER_LIBRARY}")
  unspeckle_conda_prefix(peer_prefix openimagedenoise ${oidn_version})
  set_property(CACHE UNSPECKLE_PEER_LIBRARY PROPERTY VALUE "${peer_prefix}/lib/libOpenImageDenoise.so.2")
endif()

if(UNSPECKLE_PEER_LIBRARY)
  message(STATUS "Tests compare with ${UNSPECKLE_PEER_LIBRARY}")
else()
  message(STATUS "No conda client and no UNSPECKLE_PEER_LIBRARY: tests that compare with OIDN will be skipped")
endif()

# Its oneTBB may need the C++ library that came with it, which a program has to load at its start. A folder of its own
# keeps the other libraries there out of the way.
set(peer_runtime "${PROJECT_BINARY_DIR}/peer-runtime")
file(REMOVE_RECURSE "${peer_runtime}")
file(MAKE_DIRECTORY "${peer_runtime}")
cmake_path(REPLACE_FILENAME UNSPECKLE_PEER_LIBRARY libstdc++.so.6 OUTPUT_VARIABLE peer_cxx_library)
if(UNSPECKLE_PEER_LIBRARY AND EXISTS "${peer_cxx_library}")
  file(CREATE_LINK "${peer_cxx_library}" "${peer_runtime}/libstdc++.so.6" SYMBOLIC)
endif()

# Gives a test program the macro UNSPECKLE_PEER_LIBRARY, which may be "", and lets it load that library.
function(unspeckle_use_peer target)
  target_compile_definitions(${target} PRIVATE UNSPECKLE_PEER_LIBRARY="${UNSPECKLE_PEER_LIBRARY}")
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH "${peer_runtime}")
endfunction()
