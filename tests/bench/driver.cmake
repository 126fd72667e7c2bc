target_compile_definitions(fabscope-bench-driver PRIVATE FABSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
