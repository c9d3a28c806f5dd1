# Install rules. Each installed file finds the others by a relative path, so the prefix can be chosen late, or moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS unspeckle EXPORT unspeckle INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/unspeckle TYPE INCLUDE)
install(DIRECTORY "${unspeckle_weights_folder}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/unspeckle")
if(unspeckle_wgpu_copy)
  install(FILES "${unspeckle_wgpu_copy}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/unspeckle")
endif()
install(FILES LICENSE NOTICE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/unspeckle")
install(DIRECTORY "${unspeckle_licenses_folder}" DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/unspeckle")

if(TARGET unspeckle_command)
  file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_property(TARGET unspeckle_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS unspeckle_command)
endif()

# The library is shared and its dependencies are private, so the exported target is the whole package.
set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/unspeckle")
install(EXPORT unspeckle NAMESPACE unspeckle:: FILE unspeckleConfig.cmake DESTINATION "${config_folder}")

set(staging "${PROJECT_BINARY_DIR}/install-files")
write_basic_package_version_file("${staging}/unspeckleConfigVersion.cmake" COMPATIBILITY SameMajorVersion)
install(FILES "${staging}/unspeckleConfigVersion.cmake" DESTINATION "${config_folder}")

file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/unspeckle.pc.in" "${staging}/unspeckle.pc" @ONLY)
install(FILES "${staging}/unspeckle.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
