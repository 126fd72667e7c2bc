cmake_minimum_required(VERSION 3.25)
project(Fabscope VERSION 0.1.0 LANGUAGES CXX)

option(FABSCOPE_GUI "Build the window (needs Dear ImGui and GLFW)" ON)
option(FABSCOPE_TESTS "Build the tests and benchmarks" ON)
option(FABSCOPE_SANITIZE "Build with ASan and UBSan, and build the fuzz worker" OFF)
option(FABSCOPE_COVERAGE "Count which lines of the transports run" OFF)

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(core)
add_subdirectory(replay)
add_subdirectory(fuzz)
add_subdirectory(app)

if(FABSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
