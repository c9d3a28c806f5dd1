# One test for each module, so that they run side by side. pytest names what it skips, and why.
function(unspeckle_add_python_test module)
  add_test(NAME "Python.${module}" COMMAND "${Python_EXECUTABLE}" -m pytest "test_${module}.py"
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set(environment "PYTHONPATH=${PROJECT_BINARY_DIR}/python" PYTHONDONTWRITEBYTECODE=1
                  "BUILD_DIR=${PROJECT_BINARY_DIR}" "CMAKE=${CMAKE_COMMAND}")
  set_tests_properties("Python.${module}" PROPERTIES ENVIRONMENT "${environment}" LABELS "${ARGN}"
                                                     SKIP_REGULAR_EXPRESSION "= [0-9]+ skipped in")
endfunction()

foreach(module arrays files frameworks options passes pictures runs shots)
  unspeckle_add_python_test(${module})
endforeach()
foreach(module docs farm git_install wheel)
  unspeckle_add_python_test(${module} slow)
endforeach()
