# A toolchain file for programs that run on any x86-64 Linux with glibc 2.28 or later.
include("${CMAKE_CURRENT_LIST_DIR}/../conda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/../downloads.cmake")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES UNSPECKLE_CACHE_DIR UNSPECKLE_CONDA)

if(NOT UNSPECKLE_CONDA)
  message(FATAL_ERROR "The portable packages need conda-forge's compiler. Install a conda client such as micromamba.")
endif()

# The same major version as Debian 12's, with which the kernels are tuned.
unspeckle_conda_prefix(gcc_prefix gxx_impl_linux-64 12.4.0 sysroot_linux-64==2.28)
set(CMAKE_C_COMPILER "${gcc_prefix}/bin/x86_64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${gcc_prefix}/bin/x86_64-conda-linux-gnu-g++")
set(UNSPECKLE_PLATFORM linux-x64)
set(unspeckle_sysroot "${gcc_prefix}/x86_64-conda-linux-gnu/sysroot")

# Conda's own rules for linking would make every program search that prefix. These are GCC's.
set(specs "${gcc_prefix}/plain.specs")
if(NOT EXISTS "${specs}")
  execute_process(COMMAND "${CMAKE_C_COMPILER}" -dumpspecs OUTPUT_FILE "${specs}" COMMAND_ERROR_IS_FATAL ANY)
endif()
foreach(kind IN ITEMS EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "\"-specs=${specs}\" -static-libstdc++ -static-libgcc")
endforeach()
include("${CMAKE_CURRENT_LIST_DIR}/search.cmake")
