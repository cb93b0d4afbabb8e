add_test(NAME manual.Checker COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/checker_test.py" $<TARGET_FILE:sonde>)

file(GLOB pages CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/docs/*.md")
foreach(page README.md CHANGELOG.md ${pages})
  cmake_path(GET page STEM name)
  add_test(NAME manual.${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_page.py" $<TARGET_FILE:sonde> ${page}
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endforeach()
