# Builds and installs a library that has no CMake project to suit us. SOURCES, HEADERS and FOLDERS, of headers, are
# patterns within ROOT, with commas between them. MODULE is its name for pkg-config, and LIBRARY, if that differs, for -l.
cmake_minimum_required(VERSION 3.22)
project(plain_library LANGUAGES C)

foreach(kind IN ITEMS SOURCES HEADERS FOLDERS)
  string(REPLACE "," ";" patterns "${${kind}}")
  list(TRANSFORM patterns PREPEND "${ROOT}/")
  file(GLOB ${kind} ${patterns})
endforeach()
install(FILES ${HEADERS} DESTINATION include)
install(DIRECTORY ${FOLDERS} DESTINATION include FILES_MATCHING PATTERN *.h)
if(NOT SOURCES)
  return()
endif()

if(NOT LIBRARY)
  string(REGEX REPLACE "^lib" "" LIBRARY "${MODULE}")
endif()
add_library(${LIBRARY} STATIC ${SOURCES})
file(TOUCH "${PROJECT_BINARY_DIR}/config.h") # Autoconf's, of which they need nothing
target_include_directories(${LIBRARY} PRIVATE "${ROOT}/include" "${PROJECT_BINARY_DIR}")
install(TARGETS ${LIBRARY} DESTINATION lib)

file(WRITE "${PROJECT_BINARY_DIR}/${MODULE}.pc"
     "Name: ${MODULE}\nDescription:\nVersion:\n"
     "Cflags: -I\${pcfiledir}/../../include\nLibs: -L\${pcfiledir}/.. -l${LIBRARY}\n")
install(FILES "${PROJECT_BINARY_DIR}/${MODULE}.pc" DESTINATION lib/pkgconfig)
