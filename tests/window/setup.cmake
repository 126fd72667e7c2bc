target_link_libraries(fabscope-tests-window PRIVATE fabscope_gui)
