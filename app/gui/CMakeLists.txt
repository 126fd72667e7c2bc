fabscope_library(fabscope_gui .)
target_link_libraries(fabscope_gui PUBLIC fabscope_fuzz PkgConfig::Imgui
                      PRIVATE fabscope_driver PkgConfig::Png glfw OpenGL::GL
                      Threads::Threads ${CMAKE_DL_LIBS})

# The fonts go into the program, so that it looks the same wherever it is copied.
function(fabscope_font variable)
  find_file(${variable} NAMES ${ARGN} REQUIRED
            PATHS /usr/share/fonts /usr/share/fonts/opentype /usr/share/fonts/truetype
            PATH_SUFFIXES inter dejavu font-awesome OTF TTF
                          fonts lib/python3.12/site-packages/qtawesome/fonts)
  set_property(SOURCE kit/font_data.cpp APPEND PROPERTY COMPILE_DEFINITIONS
               ${variable}="${${variable}}")
endfunction()
fabscope_font(FABSCOPE_PLAIN_FONT Inter-Regular.otf Inter-Regular.ttf)
fabscope_font(FABSCOPE_BOLD_FONT Inter-SemiBold.otf Inter-SemiBold.ttf)
fabscope_font(FABSCOPE_MONOSPACE_FONT DejaVuSansMono.ttf)
fabscope_font(FABSCOPE_ICON_FONT fontawesome-webfont.ttf fontawesome4-webfont-4.7.ttf FontAwesome.otf)
set_property(SOURCE kit/font_data.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
