find_package(CLI11 REQUIRED)

# Python's farm prints through it too.
add_library(unspeckle_console STATIC console.cpp)
target_link_libraries(unspeckle_console PUBLIC unspeckle_workflow)

add_library(unspeckle_cli STATIC arguments.cpp command.cpp report_json.cpp report_text.cpp)
target_link_libraries(unspeckle_cli PUBLIC unspeckle_console unspeckle_tools PRIVATE CLI11::CLI11)
# These run once and touch no pixels, and optimising their templates would double the time that they take to compile.
set_source_files_properties(arguments.cpp report_json.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_executable(unspeckle_command main.cpp)
set_target_properties(unspeckle_command PROPERTIES OUTPUT_NAME unspeckle)
target_link_libraries(unspeckle_command PRIVATE unspeckle_cli)
