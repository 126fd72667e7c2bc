# Everything comes from the system; nothing is vendored or downloaded.

include(${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
# conda-forge has only its headers.
find_path(UTF8CPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(utf8cpp INTERFACE IMPORTED)
target_include_directories(utf8cpp INTERFACE ${UTF8CPP_INCLUDE_DIR})
find_program(CAPNP capnp REQUIRED)
# By itself, capnp looks for its own schemas only where it was built to be.
pkg_get_variable(capnp_schemas capnp includedir)
pkg_check_modules(Fabric REQUIRED IMPORTED_TARGET libfabric)
pkg_check_modules(Verbs REQUIRED libibverbs)
