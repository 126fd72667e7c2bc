find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
include(GoogleTest)

set(FABSCOPE_PCAP_DIR ${PROJECT_SOURCE_DIR}/../shared/data/pcap CACHE PATH
    "Public RoCE captures; the tests that read them are skipped where it is absent")

set(FABSCOPE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has scapy and xxhash")
option(FABSCOPE_TESTS_MAY_SKIP "Skip a test whose program is missing, rather than fail it" OFF)

fabscope_library(fabscope_test_support support)
target_link_libraries(fabscope_test_support PUBLIC fabscope_fuzz SQLite::SQLite3
                      nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
target_compile_definitions(fabscope_test_support PUBLIC
  FABSCOPE_BINARY="$<TARGET_FILE:fabscope>"
  FABSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  FABSCOPE_PCAP_DIR="${FABSCOPE_PCAP_DIR}"
  FABSCOPE_PYTHON="${FABSCOPE_PYTHON}"
  FABSCOPE_TESTS_MAY_SKIP=$<BOOL:${FABSCOPE_TESTS_MAY_SKIP}>)
# Optimising the tests themselves would triple their build time, and gain nothing.
target_compile_options(fabscope_test_support PUBLIC -O0)

# Adds a test program from every .cpp file in the given folders.
function(fabscope_tests name prefix)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE fabscope_test_support)
  gtest_discover_tests(${name} TEST_PREFIX "${prefix}" DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600)
endfunction()

fabscope_tests(fabscope-tests "" unit cli)
add_dependencies(fabscope-tests fabscope)

# A program for each transport, so that work on one rebuilds little.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true transports/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  fabscope_tests(fabscope-tests-${name} "${name}." ${folder})
endforeach()

# And one for each of the larger parts around them.
set(parts campaign driver durability exports host logs packets search wire)
if(FABSCOPE_GUI)
  list(APPEND parts window)
endif()
foreach(name IN LISTS parts)
  fabscope_tests(fabscope-tests-${name} "${name}." ${name})
  add_dependencies(fabscope-tests-${name} fabscope)
  include(${name}/setup.cmake OPTIONAL)
endforeach()

add_executable(fabscope-corpus corpus/run_corpus.cpp)
target_link_libraries(fabscope-corpus PRIVATE fabscope_fuzz)
add_test(NAME Corpus.EveryInputPasses COMMAND fabscope-corpus ${PROJECT_SOURCE_DIR}/fuzz/corpus)

# The example of docs/transports.md.
fabscope_tests(fabscope-tests-example "" example example/abacus)
# As release 0.1.0 showed it. It is never edited, and tests/install.sh runs it.
fabscope_library(fabscope_released_example example/released)
target_link_libraries(fabscope_released_example PRIVATE fabscope_core)

if(FABSCOPE_GUI AND NOT FABSCOPE_SANITIZE)
  file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
  foreach(page IN LISTS pages)
    cmake_path(GET page STEM name)
    file(STRINGS ${page} commands REGEX "^(\\$ |[^`|]*\\| )?fabscope ")
    if(commands)
      add_test(NAME Manual.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs.sh $<TARGET_FILE:fabscope> ${page})
      set_tests_properties(Manual.${name} PROPERTIES TIMEOUT 600)
      if(FABSCOPE_TESTS_MAY_SKIP)
        set_tests_properties(Manual.${name} PROPERTIES SKIP_RETURN_CODE 77)
      endif()
    endif()
  endforeach()
endif()

if(NOT FABSCOPE_SANITIZE)
  # Each file of bench/ is a program, which `./dev bench` builds. The linter compiles them all.
  file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(fabscope-bench-${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(fabscope-bench-${name} PRIVATE fabscope_fuzz benchmark::benchmark)
    target_compile_definitions(fabscope-bench-${name} PRIVATE FABSCOPE_BINARY="$<TARGET_FILE:fabscope>")
    add_dependencies(fabscope-bench-${name} fabscope)
    include(bench/${name}.cmake OPTIONAL)
  endforeach()
endif()
