find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_library(
  unspeckle_workflow STATIC
  batch_pictures.cpp
  batch_results.cpp
  batches.cpp
  charts.cpp
  conversion.cpp
  custom_model.cpp
  denoise_file.cpp
  denoise_shot.cpp
  denoisers.cpp
  description.cpp
  encoding.cpp
  engine.cpp
  file_job.cpp
  file_lists.cpp
  fingerprint.cpp
  frame_inputs.cpp
  messages.cpp
  option_values.cpp
  output_file.cpp
  pass_rules.cpp
  preflight.cpp
  record.cpp
  recording.cpp
  report_json.cpp
  repairs.cpp
  request.cpp
  resume.cpp
  run_plan.cpp
  shot_files.cpp
  shot_log.cpp
  shot_report.cpp
  sources.cpp
  sums.cpp
  suspicions.cpp)
target_link_libraries(
  unspeckle_workflow
  PUBLIC unspeckle::unspeckle unspeckle_files nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::xxhash Threads::Threads)
# These run once and touch no pixels, and optimising their templates would double the time that they take to compile.
set_source_files_properties(
  batches.cpp denoise_shot.cpp description.cpp file_lists.cpp option_values.cpp preflight.cpp record.cpp recording.cpp
  report_json.cpp request.cpp resume.cpp run_plan.cpp shot_files.cpp shot_log.cpp shot_report.cpp
  PROPERTIES COMPILE_OPTIONS -O1)
