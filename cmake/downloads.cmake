# Where downloads come from and where they are kept. Also works in a toolchain file and in script mode.
if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(default_cache "$ENV{XDG_CACHE_HOME}/unspeckle")
elseif(IS_DIRECTORY "$ENV{HOME}")
  set(default_cache "$ENV{HOME}/.cache/unspeckle")
else()
  set(default_cache "${CMAKE_CURRENT_BINARY_DIR}/cache")
endif()
set(UNSPECKLE_CACHE_DIR "${default_cache}" CACHE PATH "Where downloads are kept, for all build folders")

if(CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux") # the models are cut out of an ELF library
  find_program(UNSPECKLE_CONDA NAMES micromamba mamba conda DOC "The conda client to use, or OFF")
endif()
