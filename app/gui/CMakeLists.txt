pkg_check_modules(Imgui REQUIRED IMPORTED_TARGET imgui)
pkg_check_modules(Stb REQUIRED IMPORTED_TARGET stb)
find_package(glfw3 REQUIRED)
find_package(OpenGL REQUIRED)

fabscope_library(fabscope_gui .)
target_link_libraries(fabscope_gui PUBLIC fabscope_replay
                      PRIVATE PkgConfig::Imgui PkgConfig::Stb glfw OpenGL::GL ${CMAKE_DL_LIBS})
