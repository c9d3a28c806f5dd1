# Everything goes into a folder of its own, where no loader looks unless it is told to.
find_package(Threads REQUIRED)
set(folder "${PROJECT_BINARY_DIR}/oidn")

add_library(
  unspeckle_oidn SHARED
  buffer.cpp
  device.cpp
  errors.cpp
  exports.cpp
  filter.cpp
  host_runtime.cpp
  image.cpp
  physical_device.cpp
  runtime.cpp
  semaphore.cpp)
target_include_directories(unspeckle_oidn PUBLIC "${PROJECT_SOURCE_DIR}/compat")
target_compile_definitions(unspeckle_oidn PRIVATE UNSPECKLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(unspeckle_oidn PRIVATE unspeckle_engine Threads::Threads)
unspeckle_make_self_contained(unspeckle_oidn "${CMAKE_CURRENT_SOURCE_DIR}/interface.h" oidn)
set_target_properties(unspeckle_oidn PROPERTIES OUTPUT_NAME OpenImageDenoise SOVERSION 2
                                                LIBRARY_OUTPUT_DIRECTORY "${folder}")
add_dependencies(unspeckle_oidn unspeckle_weights)

# A target of its own, so that lint sees it in a build that has CUDA too.
add_library(unspeckle_oidn_no_cuda OBJECT EXCLUDE_FROM_ALL cuda_absent.cpp)
target_include_directories(unspeckle_oidn_no_cuda PRIVATE "${PROJECT_SOURCE_DIR}/compat")
target_link_libraries(unspeckle_oidn_no_cuda PRIVATE unspeckle_core)
target_sources(unspeckle_oidn PRIVATE $<IF:$<BOOL:${UNSPECKLE_CUDA}>,cuda_runtime.cpp,$<TARGET_OBJECTS:unspeckle_oidn_no_cuda>>)

if(TARGET unspeckle_files)
  add_executable(unspeckle_oidn_command command/denoise.cpp command/main.cpp command/options.cpp command/pictures.cpp)
  target_link_libraries(unspeckle_oidn_command PRIVATE unspeckle_oidn unspeckle_files)
  # Not RUNPATH, which LD_LIBRARY_PATH would override with whichever OIDN the calling program uses.
  target_link_options(unspeckle_oidn_command PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>")
  set_target_properties(
    unspeckle_oidn_command
    PROPERTIES OUTPUT_NAME oidnDenoise
               RUNTIME_OUTPUT_DIRECTORY "${folder}"
               BUILD_RPATH_USE_ORIGIN ON
               INSTALL_RPATH "$ORIGIN")
endif()

# The library looks for the models and wgpu-native in unspeckle/ beside itself.
file(MAKE_DIRECTORY "${folder}")
file(CREATE_LINK ../lib/unspeckle "${folder}/unspeckle" SYMBOLIC)

if(UNSPECKLE_INSTALL)
  include(GNUInstallDirs)
  set(destination "${CMAKE_INSTALL_LIBDIR}/unspeckle/oidn")
  install(TARGETS unspeckle_oidn LIBRARY DESTINATION "${destination}")
  if(TARGET unspeckle_oidn_command)
    install(TARGETS unspeckle_oidn_command RUNTIME DESTINATION "${destination}")
  endif()
  # A link for each, since one to their folder, which is this one's parent, would be a loop.
  set(links "${PROJECT_BINARY_DIR}/install-files/oidn")
  file(MAKE_DIRECTORY "${links}")
  foreach(resource IN ITEMS "${unspeckle_weights_folder}" ${unspeckle_wgpu_copy})
    cmake_path(GET resource FILENAME name)
    file(CREATE_LINK "../../${name}" "${links}/${name}" SYMBOLIC)
  endforeach()
  install(DIRECTORY "${links}/" DESTINATION "${destination}/unspeckle")
endif()
