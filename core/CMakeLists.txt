fabscope_library(fabscope_core trace sim rules scenario transports transports/*)
target_link_libraries(fabscope_core PUBLIC fmt::fmt PRIVATE PkgConfig::Deflate)

if(FABSCOPE_SANITIZE)
  # The fuzzer is guided by the models and their rules, not by the bookkeeping around them.
  file(GLOB guiding transports/*/*.cpp sim/faults.cpp sim/links.cpp)
  set_source_files_properties(${guiding} PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
endif()
