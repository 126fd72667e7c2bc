find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
include(GoogleTest)

set(FABSCOPE_PCAP_DIR ${PROJECT_SOURCE_DIR}/../shared/data/pcap CACHE PATH
    "Public RoCE captures; the tests that read them are skipped where it is absent")

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp unit/*.cpp conformance/*.cpp cli/*.cpp)
if(FABSCOPE_GUI)
  file(GLOB window_sources CONFIGURE_DEPENDS window/*.cpp)
endif()
add_executable(fabscope-tests ${sources} ${window_sources})
target_link_libraries(fabscope-tests PRIVATE fabscope_fuzz $<TARGET_NAME_IF_EXISTS:fabscope_gui>
                      SQLite::SQLite3 nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
target_compile_definitions(fabscope-tests PRIVATE
  FABSCOPE_BINARY="$<TARGET_FILE:fabscope>"
  FABSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  FABSCOPE_PCAP_DIR="${FABSCOPE_PCAP_DIR}")
# Optimising the tests themselves would triple their build time, and gain nothing.
target_compile_options(fabscope-tests PRIVATE -O0)
add_dependencies(fabscope-tests fabscope)
gtest_discover_tests(fabscope-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)

if(NOT FABSCOPE_SANITIZE)
  add_executable(fabscope-bench bench/bench.cpp)
  target_link_libraries(fabscope-bench PRIVATE fabscope_replay benchmark::benchmark)
endif()
