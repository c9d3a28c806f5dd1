# Makes a shared library fit to be loaded into any program: it needs only the C library, and exports only the functions
# of `header` whose names begin with `prefix`. Its own copy of the C++ library is then invisible, and the host's is never
# asked for.
function(unspeckle_make_self_contained target header prefix)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" text)
  string(REGEX MATCHALL "\n[A-Za-z][^(;\n]*[ *]${prefix}[A-Za-z0-9_]+\\(" names "${text}")
  list(TRANSFORM names REPLACE "^.*[ *]([A-Za-z0-9_]+)\\($" "\\1")
  set(exports "${CMAKE_CURRENT_BINARY_DIR}/${target}_exports")

  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_${prefix}*")
    return()
  endif()

  file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: @names@; local: *; };\n" @ONLY)
  # Its functions call each other, and must find ours even in a process where another library has the same names.
  # Drivers keep callbacks, and a run may outlive its last handle, so dlclose must not unmap it.
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports},-Bsymbolic-functions,-z,nodelete")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${exports}")
  # The sanitizers' runtimes have to come between a program and its C++ library.
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc "LINKER:--gc-sections")
  endif()
endfunction()
