# Makes a shared library fit to be loaded into any program: it needs only the C library, and exports only what the
# version script `exports` names. Its own copy of the C++ library is then invisible, and the host's is never asked for.
function(unspeckle_make_self_contained target exports)
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    return() # elsewhere nothing is exported unless it is marked, and names never meet those of other libraries
  endif()
  # Its functions call each other, and must find ours even in a process where another library has the same names.
  # Drivers keep callbacks, and a run may outlive its last handle, so dlclose must not unmap it.
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports},-Bsymbolic-functions,-z,nodelete")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${exports}")
  # The sanitizers' runtimes have to come between a program and its C++ library.
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc "LINKER:--gc-sections")
  endif()
endfunction()
