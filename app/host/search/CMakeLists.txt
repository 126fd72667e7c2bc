fabscope_library(fabscope_program_search .)
target_link_libraries(fabscope_program_search PUBLIC fabscope_programs
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::Xxhash)
target_link_libraries(fabscope_cli PRIVATE fabscope_program_search)
