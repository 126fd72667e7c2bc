fabscope_library(fabscope_programs .)
target_link_libraries(fabscope_programs PUBLIC fabscope_replay fabscope_wire PRIVATE PkgConfig::Dw)
