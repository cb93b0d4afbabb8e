find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_library(iberty iberty REQUIRED)

sonde_library(core LINKS fmt::fmt nlohmann_json::nlohmann_json)
target_link_libraries(sonde_core PRIVATE simdjson::simdjson Threads::Threads ${iberty})
target_compile_definitions(sonde_core PRIVATE SONDE_VERSION="${PROJECT_VERSION}")

# All of sonde links this, and nothing that runs inside a measured program does.
if(SONDE_SANITIZE)
  set(sanitizers -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=function -fno-sanitize-recover=all)
  target_compile_options(sonde_core PUBLIC ${sanitizers} -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS)
  target_link_options(sonde_core PUBLIC -fsanitize=address,undefined)
endif()
