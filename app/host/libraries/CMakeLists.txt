set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema ${generated}/app/host/libraries/wire/wire.capnp)
add_custom_command(
  OUTPUT ${schema}.h ${schema}.c++
  COMMAND ${CAPNP} compile -I${capnp_schemas} -oc++:${generated} --src-prefix=${PROJECT_SOURCE_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/wire/wire.capnp
  DEPENDS wire/wire.capnp
  VERBATIM)
add_custom_target(fabscope_wire_schema DEPENDS ${schema}.h)
add_dependencies(fabscope_schema fabscope_wire_schema)

# Ordinary programs load all that follows, so it is never sanitized.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

fabscope_library(fabscope_wire wire client)
add_dependencies(fabscope_wire fabscope_wire_schema)
target_sources(fabscope_wire PRIVATE ${schema}.c++)
set_source_files_properties(
  ${schema}.c++ PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-w;-include;${PROJECT_SOURCE_DIR}/replay/store/capnp_compat.h")
target_include_directories(fabscope_wire SYSTEM PRIVATE ${generated})
target_link_libraries(fabscope_wire PRIVATE PkgConfig::Capnp)

# `fabscope` looks for this folder beside itself, and then beside its own folder.
set(libraries lib/fabscope)

function(fabscope_shared name folder file)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} SHARED ${sources})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:-z,defs,--as-needed)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${file}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${libraries})
  add_dependencies(fabscope ${name})
  install(TARGETS ${name} LIBRARY DESTINATION ${libraries})
endfunction()

function(fabscope_client name folder file exports)
  fabscope_shared(${name} ${folder} ${file})
  cmake_path(ABSOLUTE_PATH exports)
  target_link_libraries(${name} PRIVATE fabscope_wire)
  # It is never unloaded, since threads that end still call it.
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports},-z,nodelete)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

fabscope_shared(fabscope_shim shim fabscope-shim)
target_include_directories(fabscope_shim PRIVATE ${PROJECT_SOURCE_DIR})
# It must not bring libstdc++ into programs that have a newer one of their own.
target_compile_options(fabscope_shim PRIVATE -fvisibility=hidden -fno-exceptions -U_GLIBCXX_ASSERTIONS)

include(libibverbs/Exports.cmake)
fabscope_client(fabscope_libibverbs libibverbs ibverbs ${verbs_exports})
target_sources(fabscope_libibverbs PRIVATE ${verbs_bodies})
target_include_directories(fabscope_libibverbs SYSTEM PRIVATE ${Verbs_INCLUDE_DIRS})
target_link_libraries(fabscope_libibverbs PRIVATE PkgConfig::Deflate)
set_target_properties(fabscope_libibverbs PROPERTIES SOVERSION 1)

fabscope_client(fabscope_provider provider fabscope-fi provider/exports.map)
target_link_libraries(fabscope_provider PRIVATE PkgConfig::Fabric)

fabscope_client(fabscope_libscif libscif scif libscif/exports.map)
set_target_properties(fabscope_libscif PROPERTIES SOVERSION 0)
# The fortified headers would define `poll` themselves.
target_compile_options(fabscope_libscif PRIVATE -U_FORTIFY_SOURCE)
configure_file(libscif/scif.h ${PROJECT_BINARY_DIR}/${libraries}/include/scif.h COPYONLY)
install(FILES libscif/scif.h DESTINATION ${libraries}/include)
