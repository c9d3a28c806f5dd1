# One package of all that is installed: an archive of a portable build, and otherwise Debian's.
if(UNSPECKLE_PLATFORM)
  set(CPACK_PACKAGE_FILE_NAME "unspeckle-${PROJECT_VERSION}-${UNSPECKLE_PLATFORM}")
  set(CPACK_GENERATOR TGZ)
else()
  set(CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The Unspeckle authors")
set(CPACK_PACKAGE_DESCRIPTION
    "The unspeckle command, the library with its headers, and the trained models
of Intel Open Image Denoise. Unspeckle is not Intel's or endorsed by Intel.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE) # whatever the packager's umask

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # also has the package run ldconfig
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

include(CPack)
