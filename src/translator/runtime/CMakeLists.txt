# The runtime lives inside other people's processes, with no C library. Whatever flags the rest of sonde is built
# with (sanitizers, coverage, hardening) would need one.
foreach(flags CXX_FLAGS ASM_FLAGS EXE_LINKER_FLAGS)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  set(CMAKE_${flags} "")
  set(CMAKE_${flags}_${type} "")
endforeach()
set(CMAKE_CXX_STANDARD_LIBRARIES "")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" COMPILE_DEFINITIONS "" LINK_OPTIONS "")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.S)
# One for the programs of each mode, from the same sources.
foreach(bits 32 64)
  set(runtime sonde_runtime_${bits})
  add_executable(${runtime} ${sources})
  target_include_directories(${runtime} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${runtime} PRIVATE -m${bits} "$<$<COMPILE_LANGUAGE:CXX>:-O2;-mno-sse;-mno-mmx;-fno-exceptions;\
-fno-rtti;-fno-stack-protector;-fcf-protection=none;-fno-asynchronous-unwind-tables;-fvisibility=hidden;-U_FORTIFY_SOURCE>")
  target_link_options(${runtime} PRIVATE -m${bits} -static-pie -nostdlib)
  # One translation unit, so that the dispatcher's path is inlined.
  set_target_properties(${runtime} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 INTERPROCEDURAL_OPTIMIZATION OFF)
  sonde_warnings(${runtime})
endforeach()
