# The package's WebAssembly modules. They are bare: src/module.ts is all the JavaScript that they need.
if(NOT EMSCRIPTEN)
  # Never built, but it gives clang-tidy the compile commands.
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(unspeckle_web_lint OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(unspeckle_web_lint PRIVATE .)
  target_link_libraries(unspeckle_web_lint PRIVATE unspeckle_core)
  return()
endif()

function(unspeckle_add_module name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE unspeckle_js)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY "${PROJECT_SOURCE_DIR}/web/assets")
  target_link_options(
    ${name} PRIVATE -flto -fwasm-exceptions --no-entry -sSTANDALONE_WASM -sSTRICT -sMALLOC=emmalloc
    -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=2GB -sINITIAL_HEAP=1MB -sSTACK_SIZE=256KB -Wno-version-check)
endfunction()

add_library(unspeckle_js OBJECT js.cpp run.cpp)
target_include_directories(unspeckle_js PUBLIC .)
target_link_libraries(unspeckle_js PUBLIC unspeckle_core)

add_library(unspeckle_bindings OBJECT engine.cpp shader.cpp)
target_link_libraries(unspeckle_bindings PUBLIC unspeckle_js unspeckle_shader)
target_link_options(unspeckle_bindings INTERFACE -Oz)
unspeckle_add_module(core)
target_link_libraries(core PRIVATE unspeckle_bindings)

# The core again, with what only the oidn-web layer needs, and then with WebNN's too, so that no other page downloads that.
add_library(unspeckle_layer OBJECT oidn_web/fusion.cpp oidn_web/spec.cpp oidn_web/tensors.cpp)
target_link_libraries(unspeckle_layer PUBLIC unspeckle_js)
unspeckle_add_module(oidn-web)
target_link_libraries(oidn-web PRIVATE unspeckle_bindings unspeckle_layer)
unspeckle_add_module(webnn webnn.cpp)
target_link_libraries(webnn PRIVATE unspeckle_bindings unspeckle_layer)

# Only a page that uses WebGL2 downloads this.
unspeckle_add_module(glsl glsl.cpp)
target_link_libraries(glsl PRIVATE unspeckle_shader)
target_link_options(glsl PRIVATE -Oz)

unspeckle_add_module(calibration calibration.cpp)
target_link_options(calibration PRIVATE -Oz)

unspeckle_link_headers(hwy highway.h)

set(cpu "${PROJECT_SOURCE_DIR}/src/backend/cpu")
add_library(unspeckle_cpu STATIC "${cpu}/../host_buffer.cpp" "${cpu}/../host_operator.cpp"
                                 "${cpu}/cpu_backend.cpp" "${cpu}/executor.cpp"
                                 "${cpu}/heads.cpp" "${cpu}/network.cpp" "${cpu}/winograd.cpp" serial_pool.cpp)
target_link_libraries(unspeckle_cpu PUBLIC unspeckle_core)
target_compile_options(unspeckle_cpu PUBLIC -O2 -msimd128)
add_library(unspeckle_strip OBJECT cpu.cpp)
target_link_libraries(unspeckle_strip PUBLIC unspeckle_cpu unspeckle_js)

# An engine refuses a whole module for one instruction that it lacks, so the fused multiply-add takes a second one.
foreach(name IN ITEMS cpu cpu-relaxed)
  unspeckle_add_module(${name} "${cpu}/kernels.cpp" "${cpu}/pyramid_kernels.cpp")
  target_link_libraries(${name} PRIVATE unspeckle_strip)
  target_include_directories(${name} SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/headers")
  target_compile_definitions(${name} PRIVATE HWY_COMPILE_ONLY_STATIC)
  target_link_options(${name} PRIVATE -O2 -msimd128)
endforeach()
target_compile_options(cpu-relaxed PRIVATE -mrelaxed-simd)

# Bundlers find a file only by a literal URL, so each model gets one. The further arguments begin with models' names.
function(unspeckle_write_urls folder extension)
  set(urls "")
  foreach(model IN LISTS ARGN)
    string(REGEX MATCH "^[a-z_]+" name "${model}")
    string(APPEND urls "  ${name}: new URL('./${name}.${extension}', import.meta.url),\n")
  endforeach()
  file(CONFIGURE OUTPUT "${folder}/urls.js" CONTENT "export default {\n@urls@};\n" @ONLY)
  file(CONFIGURE OUTPUT "${folder}/urls.d.ts" CONTENT "declare const urls: Record<string, URL>;\nexport default urls;\n")
endfunction()

unspeckle_write_urls("${unspeckle_weights_folder}" tza fast default ${oidn_models})

set(calibration_folder "${PROJECT_SOURCE_DIR}/calibration")
file(GLOB calibrations CONFIGURE_DEPENDS RELATIVE "${calibration_folder}" "${calibration_folder}/*.txt")
foreach(file IN LISTS calibrations)
  configure_file("${calibration_folder}/${file}" "${PROJECT_SOURCE_DIR}/web/assets/calibration/${file}" COPYONLY)
endforeach()
unspeckle_write_urls("${PROJECT_SOURCE_DIR}/web/assets/calibration" txt ${calibrations})

file(COPY "${PROJECT_SOURCE_DIR}/LICENSE" "${PROJECT_SOURCE_DIR}/NOTICE" DESTINATION "${PROJECT_SOURCE_DIR}/web/assets")

# For the tests.
add_custom_target(
  lavapipe
  COMMAND "${CMAKE_COMMAND}" "-DMANIFEST=${PROJECT_BINARY_DIR}/lavapipe.json" "-DUNSPECKLE_CONDA=${UNSPECKLE_CONDA}"
          "-DUNSPECKLE_CACHE_DIR=${UNSPECKLE_CACHE_DIR}" -P "${PROJECT_SOURCE_DIR}/cmake/lavapipe.cmake"
  USES_TERMINAL VERBATIM)
