sonde_tests(tune USES tune LINKS cuda_stand_in NEEDS sonde)
target_compile_definitions(tune_tests PRIVATE SONDE_CXX_COMPILER="${CMAKE_CXX_COMPILER}")

# Programs to capture launches from.
foreach(program planted_opencl opencl_uses cuda_uses)
  add_executable(${program} programs/${program}.c)
  target_compile_options(${program} PRIVATE -O1 -g)
  add_dependencies(tune_tests ${program})
endforeach()
target_compile_definitions(planted_opencl PRIVATE PLANTED_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/programs/planted.cl")
target_link_libraries(planted_opencl PRIVATE -l:libOpenCL.so.1)
target_link_libraries(opencl_uses PRIVATE -l:libOpenCL.so.1)
target_link_libraries(cuda_uses PRIVATE cuda_stand_in_driver)
