# The package's WebAssembly modules. They are bare: src/module.ts is all the JavaScript that they need.
function(unspeckle_add_module name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE unspeckle_js)
  set_target_properties(${name} PROPERTIES SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY "${PROJECT_SOURCE_DIR}/web/assets")
  target_link_options(
    ${name} PRIVATE -flto -fwasm-exceptions --no-entry -sSTANDALONE_WASM -sSTRICT -sMALLOC=emmalloc
    -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=2GB -sINITIAL_HEAP=1MB -sSTACK_SIZE=256KB -Wno-version-check)
endfunction()

add_library(unspeckle_js OBJECT js.cpp pass.cpp)
target_include_directories(unspeckle_js PUBLIC .)
target_link_libraries(unspeckle_js PUBLIC unspeckle_core)

unspeckle_add_module(core model.cpp shader.cpp)
target_link_libraries(core PRIVATE unspeckle_shader)
target_link_options(core PRIVATE -Oz)

# For the tests.
add_custom_target(
  lavapipe
  COMMAND "${CMAKE_COMMAND}" "-DMANIFEST=${PROJECT_BINARY_DIR}/lavapipe.json" "-DUNSPECKLE_CONDA=${UNSPECKLE_CONDA}"
          "-DUNSPECKLE_CACHE_DIR=${UNSPECKLE_CACHE_DIR}" -P "${PROJECT_SOURCE_DIR}/cmake/lavapipe.cmake"
  USES_TERMINAL VERBATIM)
