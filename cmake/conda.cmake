# Packages from conda-forge, installed once for all build folders. Also works in script mode.
# Reads UNSPECKLE_CONDA (the client) and UNSPECKLE_CACHE_DIR.
include_guard()

# Sets `result` to a prefix that holds that version of the package, and any further packages named.
function(unspeckle_conda_prefix result package version)
  set(prefix "${UNSPECKLE_CACHE_DIR}/conda/${package}-${version}")
  file(LOCK "${prefix}.lock" GUARD FUNCTION)

  # A prefix cannot be renamed into place, since its files hold its path, so a stamp says that it is whole.
  if(NOT EXISTS "${prefix}/.complete")
    message(STATUS "Installing ${package} ${version} from conda-forge into ${prefix}")
    file(REMOVE_RECURSE "${prefix}")
    execute_process(
      COMMAND "${UNSPECKLE_CONDA}" create --yes --quiet --prefix "${prefix}" --override-channels --channel conda-forge
              "${package}==${version}" ${ARGN}
      RESULT_VARIABLE status
      OUTPUT_VARIABLE log
      ERROR_VARIABLE log)
    if(NOT status EQUAL 0)
      file(REMOVE_RECURSE "${prefix}")
      message(NOTICE "${log}")
      message(FATAL_ERROR "${UNSPECKLE_CONDA} could not install ${package} ${version} (status: ${status}). "
                          "To do without conda, use `make CONDA=OFF` or -DUNSPECKLE_CONDA=OFF.")
    endif()
    file(TOUCH "${prefix}/.complete")
  endif()
  set(${result} "${prefix}" PARENT_SCOPE)
endfunction()
