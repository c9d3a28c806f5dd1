find_package(fmt REQUIRED)
find_package(JPEG REQUIRED)
find_package(OpenEXR REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.1 REQUIRED)
pkg_check_modules(lcms2 REQUIRED IMPORTED_TARGET lcms2)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

add_library(
  unspeckle_files STATIC
  color_space.cpp
  exr_codecs.cpp
  exr_read.cpp
  exr_write.cpp
  file_reader.cpp
  formats.cpp
  image_file.cpp
  jpeg.cpp
  layer_choice.cpp
  layers.cpp
  orientation.cpp
  pass_names.cpp
  pass_table.cpp
  pfm.cpp
  picture.cpp
  png.cpp
  radiance.cpp
  sequence.cpp
  tiff.cpp
  tiff_stream.cpp)
target_include_directories(unspeckle_files SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
# OpenEXR 2 calls its library IlmImf.
target_link_libraries(
  unspeckle_files PUBLIC unspeckle_platform fmt::fmt JPEG::JPEG PkgConfig::lcms2 PNG::PNG TIFF::TIFF
                         ${unspeckle_tiff_codecs}
                         $<IF:$<TARGET_EXISTS:OpenEXR::OpenEXR>,OpenEXR::OpenEXR,OpenEXR::IlmImf>)
