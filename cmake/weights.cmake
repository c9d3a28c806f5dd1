# The target unspeckle_weights, which puts the trained models and their licence where the library looks for them.
include("${CMAKE_CURRENT_LIST_DIR}/downloads.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/oidn.cmake")

set(UNSPECKLE_WEIGHTS_DIR "$ENV{UNSPECKLE_WEIGHTS_DIR}" CACHE PATH "A folder with the trained models, if any")
set(UNSPECKLE_WEIGHTS_URL
    "https://media.githubusercontent.com/media/RenderKit/oidn-weights/28883d1769d5930e13cf7f1676dd852bd81ed9e7"
    CACHE STRING "Where to download the trained models without a conda client")

if(EMSCRIPTEN)
  set(unspeckle_weights_folder "${PROJECT_SOURCE_DIR}/web/assets/weights")
else()
  set(unspeckle_weights_folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/unspeckle/weights")
endif()
add_custom_target(
  unspeckle_weights ALL
  COMMAND
    "${CMAKE_COMMAND}" "-DDESTINATION=${unspeckle_weights_folder}" "-DUNSPECKLE_WEIGHTS_DIR=${UNSPECKLE_WEIGHTS_DIR}"
    "-DUNSPECKLE_CACHE_DIR=${UNSPECKLE_CACHE_DIR}" "-DUNSPECKLE_CONDA=${UNSPECKLE_CONDA}"
    "-DUNSPECKLE_WEIGHTS_URL=${UNSPECKLE_WEIGHTS_URL}" -P "${CMAKE_CURRENT_LIST_DIR}/get_weights.cmake"
  COMMENT "Checking the trained models"
  USES_TERMINAL VERBATIM)

# Our own networks come with the source.
foreach(name IN ITEMS fast default)
  configure_file("${PROJECT_SOURCE_DIR}/networks/${name}.tza" "${unspeckle_weights_folder}/${name}.tza" COPYONLY)
endforeach()

file(READ "${PROJECT_SOURCE_DIR}/LICENSE" apache_license)
configure_file("${CMAKE_CURRENT_LIST_DIR}/weights_license.txt.in" "${unspeckle_weights_folder}/LICENSE.txt" @ONLY)
