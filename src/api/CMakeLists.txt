# A shared library that shows only include/sonde, so that its users need none of sonde's own dependencies.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sonde_api SHARED ${sources})
add_library(sonde::sonde ALIAS sonde_api)
target_sources(sonde_api PUBLIC FILE_SET HEADERS BASE_DIRS "${PROJECT_SOURCE_DIR}/include"
               FILES "${PROJECT_SOURCE_DIR}/include/sonde/sonde.h")
target_compile_features(sonde_api INTERFACE cxx_std_17)
target_link_libraries(sonde_api PRIVATE sonde_app)
target_link_options(sonde_api PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--as-needed"
  "LINKER:--wrap=stderr,--wrap=stdout,--wrap=program_invocation_name")
set_target_properties(sonde_api PROPERTIES OUTPUT_NAME sonde EXPORT_NAME sonde
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
sonde_warnings(sonde_api)

# The program that the library runs to get a process of its own.
add_executable(sonde_launcher launcher/main.cpp)
target_link_libraries(sonde_launcher PRIVATE ${CMAKE_DL_LIBS})
target_link_options(sonde_launcher PRIVATE -s)
set_target_properties(sonde_launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
sonde_warnings(sonde_launcher)
sonde_embed(sonde_api api_launcher "${CMAKE_CURRENT_BINARY_DIR}/sonde_launcher")
add_dependencies(sonde_api sonde_launcher)

# A sanitized library takes the sanitizers' run-time code from the program that loads it.
if(SONDE_SANITIZE)
  target_link_options(sonde_api INTERFACE -fsanitize=address,undefined)
  target_link_options(sonde_launcher PRIVATE -fsanitize=address,undefined)
else()
  target_link_options(sonde_api PRIVATE LINKER:--no-undefined)
endif()
