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

# Gives a test program the macro UNSPECKLE_PEER_LIBRARY, which may be "".
function(unspeckle_use_peer target)
  target_compile_definitions(${target} PRIVATE UNSPECKLE_PEER_LIBRARY="${UNSPECKLE_PEER_LIBRARY}")
endfunction()
