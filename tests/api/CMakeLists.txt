sonde_tests(api USES api LINKS cuda_stand_in NEEDS sonde summing)

add_executable(summing programs/summing.c)
target_compile_options(summing PRIVATE -O1 -g)
target_compile_definitions(api_tests PRIVATE SONDE_SUMMING="$<TARGET_FILE:summing>")

# The example is built here for the compiler's and the linter's sake; install_test.cpp builds it as a user would.
add_executable(choose_block_size "${PROJECT_SOURCE_DIR}/examples/library/choose_block_size.cpp")
target_link_libraries(choose_block_size PRIVATE sonde::sonde)
sonde_warnings(choose_block_size)
