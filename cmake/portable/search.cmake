# For a toolchain file: libraries come from what libraries.cmake has built, and never from the build machine.
set(unspeckle_libraries_prefix "${UNSPECKLE_CACHE_DIR}/libraries/${UNSPECKLE_PLATFORM}")
set(CMAKE_FIND_ROOT_PATH "${unspeckle_libraries_prefix}" "${unspeckle_sysroot}" "${UNSPECKLE_CACHE_DIR}/conda")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind IN ITEMS INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_PREFIX_PATH "${unspeckle_libraries_prefix}")
set(ENV{PKG_CONFIG_LIBDIR} "${unspeckle_libraries_prefix}/lib/pkgconfig")
