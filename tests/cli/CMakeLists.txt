sonde_tests(cli USES os NEEDS sonde)

add_executable(x87_orbit programs/x87_orbit.c)
target_compile_options(x87_orbit PRIVATE -m32 -O2 -march=i686 -mfpmath=387)
target_link_options(x87_orbit PRIVATE -m32)
add_dependencies(cli_tests x87_orbit)

foreach(version old new)
  add_executable(${version}_version programs/two_versions.c)
  target_compile_options(${version}_version PRIVATE -O1 -g)
  add_dependencies(cli_tests ${version}_version)
endforeach()
target_compile_definitions(new_version PRIVATE NEW)

add_library(exclusive_device MODULE programs/exclusive_device.c)
add_dependencies(cli_tests exclusive_device)
