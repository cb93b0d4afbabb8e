# Links everything but the C library statically, and that against glibc 2.28. It is read right after project(), and
# SONDE_PORTABLE_PREFIX names the folder that packaging/prefix made.
set(prefix "${SONDE_PORTABLE_PREFIX}")
set(sysroot "${prefix}/conda/x86_64-conda-linux-gnu/sysroot")
list(PREPEND CMAKE_PREFIX_PATH "${prefix}")
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
set(ZLIB_USE_STATIC_LIBS ON)

execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET runtime PARENT_PATH gcc)
# These reach even the targets that drop the usual flags, such as the library that goes into a profiled program.
string(JOIN " " CMAKE_CXX_STANDARD_LIBRARIES
  "--sysroot=\"${sysroot}\" --gcc-install-dir=\"${gcc}\" -B\"${sysroot}/usr/lib64\" -L\"${prefix}/lib\""
  "-L\"${sysroot}/usr/lib64\" -Wno-unused-command-line-argument -static-libstdc++ -static-libgcc"
  "-Wl,--exclude-libs,ALL,--gc-sections,--as-needed -Wl,--start-group -lelf -leu -lz -llzma -lzstd"
  "-l:libstdc++.a -lgcc_eh -lold_glibc -Wl,--end-group -lpthread -ldl -lrt -lm")

# The library's exceptions are caught by its user's C++ run-time library, and the two must share one unwinder.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libgcc_s.so.1
                OUTPUT_VARIABLE unwinder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_language(DEFER CALL target_link_libraries sonde_api PRIVATE "${unwinder}")
