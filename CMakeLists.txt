cmake_minimum_required(VERSION 3.25)
project(sonde VERSION 0.2.0 LANGUAGES C CXX ASM
        DESCRIPTION "Measures what a CPU or GPU really does, and whether a program uses it")

option(SONDE_TESTS "Build the tests and benchmarks" OFF)
option(SONDE_WERROR "Treat warnings as errors" OFF)
option(SONDE_SANITIZE "Build with AddressSanitizer, UBSan and libFuzzer's coverage, which takes clang" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
# Parsing headers is most of a file's cost, so a folder compiles as a few large files.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Targets.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

foreach(folder core document os translator x86 gpu model inject shader probe profile tune report app api cli)
  add_subdirectory(src/${folder})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(SONDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
