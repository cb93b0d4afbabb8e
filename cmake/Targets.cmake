function(sonde_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
    # libstdc++ 12's std::stable_sort calls a function that it deprecates, and clang blames the caller.
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>"
    "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${SONDE_WERROR}>>:-Werror>")
endfunction()

# sonde_library(NAME [USES folder...] [LINKS target...] [EXCLUDE regex])
# Builds every .cpp file at or below the current folder as sonde_NAME.
function(sonde_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  list(TRANSFORM arg_USES PREPEND sonde_)
  add_library(sonde_${name} STATIC ${sources})
  target_include_directories(sonde_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_BINARY_DIR}/generated")
  target_link_libraries(sonde_${name} PUBLIC ${arg_USES} ${arg_LINKS})
  target_compile_options(sonde_${name} PRIVATE "$<$<BOOL:${SONDE_SANITIZE}>:-O1>")
  sonde_warnings(sonde_${name})
endfunction()

# sonde_embed(TARGET NAME FILE)
# Builds FILE (an absolute path; it may be generated) into TARGET. "embedded/NAME.h" then declares
# sonde::embedded::NAME(), a view of its bytes. They are aligned to 64 and followed by a zero.
function(sonde_embed target name file)
  set(stem "${PROJECT_BINARY_DIR}/generated/embedded/${name}")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/embedded.h.in" "${stem}.h" @ONLY)
  configure_file("${PROJECT_SOURCE_DIR}/cmake/embedded.S.in" "${stem}.S" @ONLY)
  set_source_files_properties("${stem}.S" PROPERTIES OBJECT_DEPENDS "${file}")
  target_sources(${target} PRIVATE "${stem}.S")
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
function(sonde_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
