# Builds static libraries from Debian's source packages, with this build's toolchain, once for all build folders.
# APT checks Debian's signatures. It works on lists of its own here, and needs no root rights.
include_guard()

# Runs a command in a folder, and shows what it prints only if it fails.
function(unspeckle_run_quietly folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "")
  execute_process(COMMAND ${arg_UNPARSED_ARGUMENTS} WORKING_DIRECTORY "${folder}" RESULT_VARIABLE status
                  OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(NOT status EQUAL 0)
    message(NOTICE "${log}")
    message(FATAL_ERROR "${ARGV1} failed in ${folder} (status: ${status})")
  endif()
endfunction()

# Sets `result` to a folder with the package's patched source, from that release of Debian.
function(unspeckle_source_package result package release)
  set(root "${UNSPECKLE_CACHE_DIR}/sources/${release}")
  set(${result} "${root}/${package}" PARENT_SCOPE)
  file(LOCK "${root}.lock" GUARD FUNCTION)
  if(EXISTS "${root}/${package}")
    return()
  endif()

  set(apt apt-get -o "Dir::Etc::SourceList=${root}/sources.list" -o Dir::Etc::SourceParts=-
          -o "Dir::State::Lists=${root}/lists" -o "Dir::Cache=${root}/lists")
  get_property(is_fresh GLOBAL PROPERTY unspeckle_has_list_of_${release})
  if(NOT is_fresh)
    if(NOT UNSPECKLE_DEBIAN_MIRROR)
      execute_process(COMMAND apt-get indextargets --format "$(REPO_URI)" "Label: Debian" OUTPUT_VARIABLE mirrors)
      string(REGEX MATCH "^[^\n]+" UNSPECKLE_DEBIAN_MIRROR "${mirrors}")
    endif()
    if(NOT UNSPECKLE_DEBIAN_MIRROR)
      message(FATAL_ERROR "APT knows no mirror of Debian. Run `apt-get update`, or set UNSPECKLE_DEBIAN_MIRROR.")
    endif()
    file(MAKE_DIRECTORY "${root}/lists/partial")
    file(WRITE "${root}/sources.list"
         "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${UNSPECKLE_DEBIAN_MIRROR} ${release} main\n")
    unspeckle_run_quietly("${root}" ${apt} update --error-on=any)
    set_property(GLOBAL PROPERTY unspeckle_has_list_of_${release} ON)
  endif()

  set(download "${root}/download")
  file(REMOVE_RECURSE "${download}")
  file(MAKE_DIRECTORY "${download}")
  unspeckle_run_quietly("${download}" ${apt} source --only-source --download-only ${package})
  file(GLOB description "${download}/*.dsc")
  unspeckle_run_quietly("${download}" dpkg-source --extract "${description}" source)
  file(RENAME "${download}/source" "${root}/${package}") # so that it has its name only once it is whole
  file(REMOVE_RECURSE "${download}")
endfunction()

# unspeckle_build_library(PACKAGE RELEASE LICENSES files... [PROJECT folder | PLAIN] [OPTIONS NAME=VALUE...])
# Installs the library, and keeps its licence texts for the packages. PLAIN takes plain_library/ for its project.
function(unspeckle_build_library package release)
  cmake_parse_arguments(PARSE_ARGV 2 arg PLAIN PROJECT "LICENSES;OPTIONS")
  set(prefix "${unspeckle_libraries_prefix}")
  set(stamp "${prefix}/stamps/${package}")
  file(LOCK "${prefix}.lock" GUARD FUNCTION)
  if(EXISTS "${stamp}")
    file(READ "${stamp}" recipe)
    if(recipe STREQUAL "${ARGV}")
      return()
    endif()
  endif()

  message(STATUS "Building ${package} from Debian ${release} into ${prefix}")
  unspeckle_source_package(source ${package} ${release})
  set(work "${prefix}/work")
  file(REMOVE_RECURSE "${work}" "${prefix}/licenses/${package}")
  file(COPY "${source}/" DESTINATION "${work}/source") # some projects write among their sources
  set(project "${work}/source/${arg_PROJECT}")
  if(arg_PLAIN)
    set(project "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plain_library")
    list(APPEND arg_OPTIONS "ROOT=${work}/source")
  endif()
  list(TRANSFORM arg_OPTIONS PREPEND -D)
  unspeckle_run_quietly(
    "${work}" "${CMAKE_COMMAND}" -S "${project}" -B build -G Ninja --toolchain "${CMAKE_TOOLCHAIN_FILE}"
    "-DUNSPECKLE_CACHE_DIR=${UNSPECKLE_CACHE_DIR}" "-DUNSPECKLE_CONDA=${UNSPECKLE_CONDA}"
    "-DCMAKE_INSTALL_PREFIX=${prefix}" -DCMAKE_INSTALL_LIBDIR:PATH=lib -DCMAKE_BUILD_TYPE=Release
    "-DCMAKE_C_FLAGS_RELEASE=-O2 -DNDEBUG" "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG"
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF ${arg_OPTIONS})
  unspeckle_run_quietly("${work}" "${CMAKE_COMMAND}" --build build --target install)

  list(TRANSFORM arg_LICENSES PREPEND "${source}/")
  if(arg_LICENSES)
    file(COPY ${arg_LICENSES} DESTINATION "${prefix}/licenses/${package}")
  endif()
  file(REMOVE_RECURSE "${work}")
  file(WRITE "${stamp}" "${ARGV}")
endfunction()
