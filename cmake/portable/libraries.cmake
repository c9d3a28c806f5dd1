# The libraries that the portable packages hold. None is under the GPL or the LGPL.
include("${CMAKE_CURRENT_LIST_DIR}/source_packages.cmake")

# Our code is written against the templates and macros of these, so they are the versions that all tests run on.
unspeckle_build_library(highway bookworm PLAIN LICENSES LICENSE OPTIONS FOLDERS=hwy)
unspeckle_build_library(rapidjson bookworm PLAIN LICENSES license.txt OPTIONS FOLDERS=include/rapidjson)
unspeckle_build_library(nlohmann-json3 bookworm LICENSES LICENSE.MIT OPTIONS JSON_BuildTests=OFF)
if(NOT UNSPECKLE_BUILD_COMMAND)
  return()
endif()
unspeckle_build_library(cli11 bookworm LICENSES LICENSE OPTIONS CLI11_BUILD_DOCS=OFF CLI11_BUILD_EXAMPLES=OFF CLI11_BUILD_TESTS=OFF)
unspeckle_build_library(fmtlib bookworm LICENSES LICENSE.rst OPTIONS FMT_DOC=OFF FMT_TEST=OFF)
unspeckle_build_library(libstb bookworm PLAIN LICENSES LICENSE OPTIONS HEADERS=stb_image*.h)

# These read strangers' files, so they are the newest that Debian has released.
unspeckle_build_library(xxhash trixie PLAIN LICENSES LICENSE OPTIONS MODULE=libxxhash SOURCES=xxhash.c HEADERS=xxhash.h)
unspeckle_build_library(libmd trixie PLAIN LICENSES COPYING OPTIONS MODULE=libmd SOURCES=src/sha2.c,src/sha256hl.c HEADERS=include/sha2.h)
unspeckle_build_library(lcms2 trixie PLAIN LICENSES LICENSE OPTIONS MODULE=lcms2 SOURCES=src/*.c HEADERS=include/lcms2.h)
unspeckle_build_library(zlib trixie PLAIN LICENSES LICENSE OPTIONS MODULE=zlib LIBRARY=z HEADERS=zlib.h,zconf.h
                        SOURCES=adler32.c,compress.c,crc32.c,deflate.c,inf*.c,trees.c,uncompr.c,zutil.c)
unspeckle_build_library(libdeflate trixie LICENSES COPYING OPTIONS LIBDEFLATE_BUILD_SHARED_LIB=OFF LIBDEFLATE_BUILD_GZIP=OFF)
unspeckle_build_library(libzstd trixie PROJECT build/cmake LICENSES LICENSE
                        OPTIONS ZSTD_BUILD_SHARED=OFF ZSTD_BUILD_PROGRAMS=OFF ZSTD_BUILD_DICTBUILDER=OFF
                                ZSTD_LEGACY_SUPPORT=OFF ZSTD_MULTITHREAD_SUPPORT=OFF)
unspeckle_build_library(xz-utils trixie LICENSES COPYING.0BSD # liblzma alone
                        OPTIONS XZ_TOOL_XZ=OFF XZ_TOOL_XZDEC=OFF XZ_TOOL_LZMADEC=OFF XZ_TOOL_LZMAINFO=OFF
                                XZ_TOOL_SCRIPTS=OFF XZ_NLS=OFF XZ_DOC=OFF XZ_THREADS=no)
unspeckle_build_library(libpng1.6 trixie LICENSES LICENSE OPTIONS PNG_SHARED=OFF PNG_TESTS=OFF PNG_TOOLS=OFF)
unspeckle_build_library(libjpeg-turbo trixie LICENSES LICENSE.md README.ijg OPTIONS ENABLE_SHARED=OFF WITH_TURBOJPEG=OFF REQUIRE_SIMD=ON)
unspeckle_build_library(tiff trixie LICENSES LICENSE.md
                        OPTIONS jbig=OFF lerc=OFF webp=OFF cxx=OFF tiff-tools=OFF tiff-tests=OFF tiff-contrib=OFF tiff-docs=OFF
                                CMAKE_REQUIRE_FIND_PACKAGE_JPEG=ON CMAKE_REQUIRE_FIND_PACKAGE_ZSTD=ON
                                CMAKE_REQUIRE_FIND_PACKAGE_liblzma=ON)
unspeckle_build_library(imath trixie LICENSES LICENSE.md)
unspeckle_build_library(openexr trixie LICENSES LICENSE.md OPTIONS OPENEXR_BUILD_TOOLS=OFF OPENEXR_INSTALL_EXAMPLES=OFF)

# CMake's own modules find a static libtiff, but not what it needs.
set(unspeckle_tiff_codecs deflate jpeg lzma z zstd)
list(TRANSFORM unspeckle_tiff_codecs REPLACE ".+" "${unspeckle_libraries_prefix}/lib/lib\\0.a")
