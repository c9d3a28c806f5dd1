# The release of Open Image Denoise whose models we run and whose results we match. Also works in script mode.
set(oidn_version 2.5.1)

# One "NAME BYTES SHA256" for each trained model.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/weights.txt" oidn_models REGEX "^[^#]")
