set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema ${generated}/replay/store/capture.capnp)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${schema}.h ${schema}.c++
  COMMAND ${CAPNP} compile -I${capnp_schemas} -oc++:${generated} --src-prefix=${PROJECT_SOURCE_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/store/capture.capnp
  DEPENDS store/capture.capnp
  VERBATIM)
add_custom_target(fabscope_schema DEPENDS ${schema}.h)

# Each example scenario becomes a built-in one, named after its file.
file(GLOB scenarios CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/captures/scenarios/*.fab)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scenarios})
set(entries "")
foreach(path IN LISTS scenarios)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"fab(${text})fab\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/replay/builtin_scenarios.inc CONTENT "@entries@" @ONLY)

fabscope_library(fabscope_replay io store run minimize compare export import collect survey)
target_sources(fabscope_replay PRIVATE ${schema}.c++)
set_source_files_properties(
  ${schema}.c++ PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-w;-include;${CMAKE_CURRENT_SOURCE_DIR}/store/capnp_compat.h")
target_include_directories(fabscope_replay SYSTEM PRIVATE ${generated})
target_compile_definitions(fabscope_replay PUBLIC FABSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(fabscope_replay PUBLIC fabscope_core
                      PRIVATE SQLite::SQLite3 PkgConfig::Capnp PkgConfig::Deflate PkgConfig::Xxhash
                              PkgConfig::Archive PkgConfig::Vectorscan
                              PkgConfig::Zstd ZLIB::ZLIB Threads::Threads $<BUILD_INTERFACE:utf8cpp>
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
