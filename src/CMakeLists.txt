# Only a library's own headers, because the system's others beside them would hide Emscripten's.
function(unspeckle_link_headers folder header)
  find_path(UNSPECKLE_${folder}_INCLUDE_DIR ${folder}/${header} HINTS "${unspeckle_libraries_prefix}/include" /usr/include /usr/local/include
            NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/headers")
  file(CREATE_LINK "${UNSPECKLE_${folder}_INCLUDE_DIR}/${folder}" "${PROJECT_BINARY_DIR}/headers/${folder}" SYMBOLIC)
endfunction()

# The portable core: no threads, files or linked libraries, so that it stays small as WebAssembly.
add_library(
  unspeckle_core STATIC
  calibration/calibration.cpp
  engine/job.cpp
  engine/model_choice.cpp
  engine/request.cpp
  engine/run_list.cpp
  image/census.cpp
  image/coding.cpp
  image/exposure.cpp
  image/findings.cpp
  image/frame.cpp
  image/pixels.cpp
  image/statistics.cpp
  image/view.cpp
  model/catalog.cpp
  model/graph.cpp
  model/model.cpp
  model/topologies.cpp
  model/tza.cpp
  plan/pacer.cpp
  plan/plan.cpp
  plan/program.cpp
  plan/schedule.cpp
  plan/streaming.cpp
  plan/window_schedule.cpp)
target_include_directories(unspeckle_core PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
# Nothing reads the floating-point flags, and without this GCC will not vectorise a loop that selects between floats.
target_compile_options(unspeckle_core PRIVATE -fno-trapping-math)
unspeckle_link_headers(rapidjson encodedstream.h)
set_property(SOURCE calibration/calibration.cpp PROPERTY COMPILE_OPTIONS "-isystem${PROJECT_BINARY_DIR}/headers")

add_subdirectory(backend/codegen)
if(EMSCRIPTEN)
  return() # web/native takes the CPU kernels, and the browser has the devices
endif()

find_package(Threads REQUIRED)

add_subdirectory(platform)

add_library(
  unspeckle_engine STATIC
  backend/host_buffer.cpp
  backend/host_operator.cpp
  backend/cpu/cpu_backend.cpp
  backend/cpu/executor.cpp
  backend/cpu/heads.cpp
  backend/cpu/kernels.cpp
  backend/cpu/network.cpp
  backend/cpu/pyramid_kernels.cpp
  backend/cpu/winograd.cpp
  calibration/calibrator.cpp
  calibration/shipped_calibrations.cpp
  devices/registry.cpp
  engine/denoiser.cpp
  engine/device.cpp
  engine/weights_folder.cpp
  shot/blend.cpp
  shot/history.cpp
  shot/list_runner.cpp
  shot/shot.cpp
  shot/timeline.cpp)
target_link_libraries(
  unspeckle_engine
  PUBLIC unspeckle_platform
  PRIVATE Threads::Threads)
# The ThreadSanitizer test links its own build of these in their place, so no other code may share their objects.
file(GLOB engine_sources engine/*.cpp)
set_property(SOURCE ${engine_sources} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB calibrations CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/calibration/*.txt")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${calibrations})
set(table "")
foreach(calibration IN LISTS calibrations)
  cmake_path(GET calibration STEM name)
  file(READ "${calibration}" text)
  string(APPEND table "{\"${name}\", R\"(${text})\"},\n")
endforeach()
file(CONFIGURE OUTPUT calibration_files.inc CONTENT "@table@" @ONLY)
set_property(SOURCE calibration/shipped_calibrations.cpp PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")

# The kernels keep vectors in arrays, which those of unknown length cannot be; SSSE3 would add nothing to SSE4.
set_property(
  SOURCE backend/cpu/kernels.cpp backend/cpu/pyramid_kernels.cpp shot/blend.cpp
  PROPERTY COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# A parent project's debug build should not make the denoiser fifty times slower.
set_property(SOURCE backend/cpu/kernels.cpp backend/cpu/pyramid_kernels.cpp shot/blend.cpp PROPERTY COMPILE_OPTIONS -O2)
# A square root that may set errno is a call, and not an instruction that vectorises.
set_property(SOURCE shot/history.cpp PROPERTY COMPILE_OPTIONS -fno-math-errno -fno-trapping-math)

# A target of its own, so that lint sees it in a build that has WebGPU too.
add_library(unspeckle_no_webgpu OBJECT EXCLUDE_FROM_ALL backend/webgpu/absent.cpp)
target_link_libraries(unspeckle_no_webgpu PRIVATE unspeckle_core)
if(UNSPECKLE_WEBGPU)
  target_sources(
    unspeckle_engine
    PRIVATE backend/webgpu/adapters.cpp
            backend/webgpu/api.cpp
            backend/webgpu/command_runner.cpp
            backend/webgpu/context.cpp
            backend/webgpu/executor.cpp
            backend/webgpu/images.cpp
            backend/webgpu/network.cpp
            backend/webgpu/operator.cpp
            backend/webgpu/timer.cpp
            backend/webgpu/webgpu_backend.cpp)
  target_include_directories(unspeckle_engine SYSTEM PUBLIC "${UNSPECKLE_WGPU_INCLUDE_DIR}")
  target_link_libraries(unspeckle_engine PUBLIC unspeckle_shader)
else()
  target_sources(unspeckle_engine PRIVATE $<TARGET_OBJECTS:unspeckle_no_webgpu>)
endif()

add_subdirectory(backend/cuda)

add_library(unspeckle SHARED api/arguments.cpp api/runner.cpp api/unspeckle.cpp)
add_library(unspeckle::unspeckle ALIAS unspeckle)
target_include_directories(unspeckle PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_definitions(unspeckle PRIVATE UNSPECKLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(unspeckle PRIVATE unspeckle_engine Threads::Threads)
unspeckle_make_self_contained(unspeckle "${PROJECT_SOURCE_DIR}/include/unspeckle/unspeckle.h" unspeckle_)
set_target_properties(unspeckle PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

if(UNSPECKLE_BUILD_COMMAND)
  add_subdirectory(files)
  add_subdirectory(workflow)
  add_subdirectory(tools)
  add_subdirectory(cli)
endif()
