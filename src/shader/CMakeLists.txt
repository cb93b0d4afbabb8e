find_package(ZLIB REQUIRED)
# All static, so that commands which read no image and no shader do not load them.
find_library(STB_LIBRARY NAMES libstb.a stb REQUIRED)
find_package(SPIRV-Tools-opt CONFIG REQUIRED)
find_package(SPIRV-Tools-link CONFIG REQUIRED)
find_package(glslang CONFIG REQUIRED)
find_package(spirv_cross_core CONFIG REQUIRED)
find_package(spirv_cross_glsl CONFIG REQUIRED)

sonde_library(shader USES core os LINKS ZLIB::ZLIB "${STB_LIBRARY}")
target_link_libraries(sonde_shader PRIVATE glslang::SPIRV glslang::glslang-default-resource-limits spirv-cross-glsl)

# From version 14, glslang does not install the headers of its syntax tree. They come from that version's source.
set(tree_header glslang/MachineIndependent/localintermediate.h)
find_path(GLSLANG_SOURCE ${tree_header} NO_CACHE)
if(NOT GLSLANG_SOURCE)
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/fetch-source" glslang-dev "${CMAKE_CURRENT_BINARY_DIR}")
  find_path(GLSLANG_SOURCE ${tree_header} HINTS "${CMAKE_CURRENT_BINARY_DIR}/glslang-dev" NO_CACHE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${glslang_CONFIG}")
endif()
if(NOT GLSLANG_SOURCE)
  message(FATAL_ERROR "Give -DGLSLANG_SOURCE=FOLDER, with the source of the installed glslang (${glslang_VERSION}).")
endif()
target_include_directories(sonde_shader SYSTEM PRIVATE "${GLSLANG_SOURCE}")

# The two libraries' headers clash. glslang's layouts depend on ENABLE_HLSL, and its classes carry no type information.
set_source_files_properties(compiler/glslang.cpp compiler/reflection.cpp compiler/spirv.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS ENABLE_HLSL COMPILE_OPTIONS -fno-sanitize=vptr)
