fabscope_library(fabscope_core trace sim rules scenario)
target_link_libraries(fabscope_core PUBLIC fmt::fmt PRIVATE PkgConfig::Deflate)

# Compiled apart so that the fuzzer is guided by the models and their rules, not by the bookkeeping
# around them.
file(GLOB transport_sources CONFIGURE_DEPENDS transports/*.cpp transports/*/*.cpp)
add_library(fabscope_transports OBJECT ${transport_sources})
target_include_directories(fabscope_transports PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fabscope_transports PRIVATE fmt::fmt)
target_sources(fabscope_core PRIVATE $<TARGET_OBJECTS:fabscope_transports>)

if(FABSCOPE_SANITIZE)
  # Comparisons are traced only in the decoders, whose constants the fuzzer has to guess.
  target_compile_options(fabscope_transports PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  set_source_files_properties(transports/roce/packet.cpp transports/mlx5/descriptors.cpp
                              PROPERTIES COMPILE_OPTIONS -fsanitize-coverage=trace-cmp)
endif()
