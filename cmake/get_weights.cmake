# Gives a folder the trained models that it lacks, each checked against its SHA-256:
#
#   cmake -DDESTINATION=folder -DUNSPECKLE_...=... -P get_weights.cmake
#
# They come from UNSPECKLE_WEIGHTS_DIR if that is set. Otherwise they come from UNSPECKLE_CACHE_DIR, which gets what it
# lacks through UNSPECKLE_CONDA if that is set, and else from UNSPECKLE_WEIGHTS_URL. weights.cmake describes these.
# A file gets its name only once it is whole and right, so a run may fail or be killed at any point.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/conda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/oidn.cmake")

foreach(model IN LISTS oidn_models)
  separate_arguments(model UNIX_COMMAND "${model}")
  list(POP_FRONT model name)
  list(POP_FRONT model "bytes_of_${name}" "sha256_of_${name}")
  list(APPEND all_names "${name}")
endforeach()

# The leading spaces keep CMake from wrapping the lines in the middle of a path.
function(fail origin fault)
  message(FATAL_ERROR " Cannot get the trained models:\n ${origin} ${fault}.\n"
                      " Try again, or name a folder that has them: `make WEIGHTS=DIR` or -DUNSPECKLE_WEIGHTS_DIR=DIR.")
endfunction()

# Sets `result` to what keeps the file from being the model `name`, or to "".
function(find_fault result path name)
  if(NOT EXISTS "${path}" OR IS_DIRECTORY "${path}")
    set(${result} "is missing" PARENT_SCOPE)
    return()
  endif()
  file(SHA256 "${path}" sha256)
  file(SIZE "${path}" bytes)
  file(STRINGS "${path}" start LIMIT_INPUT 256)
  string(TOLOWER "${start}" start)

  if(sha256 STREQUAL "${sha256_of_${name}}")
    set(fault "")
  elseif(start MATCHES "^version https://git-lfs")
    set(fault "is a Git LFS pointer, not the model that it points to")
  elseif(start MATCHES "<!doctype html|<html")
    set(fault "is an HTML page, such as a proxy's or a login page, not a model")
  elseif(bytes LESS "${bytes_of_${name}}")
    set(fault "is cut off: it has ${bytes} of ${bytes_of_${name}} bytes")
  else()
    set(fault "has the SHA-256 ${sha256}, not ${sha256_of_${name}}")
  endif()
  set(${result} "${fault}" PARENT_SCOPE)
endfunction()

# Gives FOLDER/NAME.part its name, or deletes it and fails.
function(accept folder name origin)
  find_fault(fault "${folder}/${name}.part" "${name}")
  if(fault)
    file(REMOVE "${folder}/${name}.part")
    fail("${origin}" "${fault}")
  endif()
  file(RENAME "${folder}/${name}.part" "${folder}/${name}")
endfunction()

function(download folder names)
  foreach(name IN LISTS names)
    set(url "${UNSPECKLE_WEIGHTS_URL}/${name}")
    message(STATUS "Downloading ${url}")
    file(DOWNLOAD "${url}" "${folder}/${name}.part" TLS_VERIFY ON INACTIVITY_TIMEOUT 60 STATUS status LOG log)
    list(POP_FRONT status code reason)
    set(partial_file 18) # libcurl's code; accept() says how much came
    if(NOT code EQUAL 0 AND NOT code EQUAL partial_file)
      file(REMOVE "${folder}/${name}.part")
      if(log MATCHES "returned error: ([0-9]+)")
        set(reason "HTTP status ${CMAKE_MATCH_1}")
      endif()
      fail("${url}" "could not be downloaded: ${reason}")
    endif()
    accept("${folder}" "${name}" "${url}")
  endforeach()
endfunction()

# Intel's library exports each model as a symbol, in a segment whose addresses equal its offsets in the file.
function(extract folder names)
  unspeckle_conda_prefix(prefix openimagedenoise ${oidn_version})
  set(library "${prefix}/lib/libOpenImageDenoise_core.so.${oidn_version}")
  message(STATUS "Taking the trained models from ${library}")
  execute_process(COMMAND nm --dynamic --demangle "${library}" OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  foreach(name IN LISTS names)
    cmake_path(GET name STEM symbol)
    if(NOT symbols MATCHES "([0-9a-f]+) . oidn::blobs::weights::${symbol}\n")
      fail("${library}" "does not hold ${name}")
    endif()
    math(EXPR offset "0x${CMAKE_MATCH_1}")
    execute_process(
      COMMAND dd "if=${library}" "of=${folder}/${name}.part" skip=${offset} count=${bytes_of_${name}} bs=1M
              iflag=skip_bytes,count_bytes status=none)
    accept("${folder}" "${name}" "${name} in ${library}")
  endforeach()
endfunction()

function(copy source folder names)
  foreach(name IN LISTS names)
    file(COPY_FILE "${source}/${name}" "${folder}/${name}.part" RESULT error)
    if(error)
      file(REMOVE "${folder}/${name}.part")
      fail("${source}/${name}" "could not be copied: ${error}")
    endif()
    accept("${folder}" "${name}" "${source}/${name}")
  endforeach()
endfunction()

# Sets `result` to the names that are missing or damaged in the folder.
function(find_lacking result folder names)
  file(MAKE_DIRECTORY "${folder}")
  set(lacking "")
  foreach(name IN LISTS names)
    find_fault(fault "${folder}/${name}" "${name}")
    if(fault)
      list(APPEND lacking "${name}")
    endif()
  endforeach()
  set(${result} "${lacking}" PARENT_SCOPE)
endfunction()

find_lacking(wanted "${DESTINATION}" "${all_names}")
if(UNSPECKLE_WEIGHTS_DIR)
  copy("${UNSPECKLE_WEIGHTS_DIR}" "${DESTINATION}" "${wanted}")
elseif(wanted)
  set(cache "${UNSPECKLE_CACHE_DIR}/weights-${oidn_version}")
  file(LOCK "${cache}.lock")
  find_lacking(uncached "${cache}" "${wanted}")
  if(uncached AND UNSPECKLE_CONDA)
    extract("${cache}" "${uncached}")
  else()
    download("${cache}" "${uncached}")
  endif()
  copy("${cache}" "${DESTINATION}" "${wanted}")
endif()
