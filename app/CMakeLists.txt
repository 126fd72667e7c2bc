fabscope_library(fabscope_cli cli)
target_link_libraries(fabscope_cli PUBLIC fabscope_fuzz PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(fabscope main.cpp)
target_link_libraries(fabscope PRIVATE fabscope_cli)

if(FABSCOPE_GUI)
  add_subdirectory(gui)
  target_link_libraries(fabscope PRIVATE fabscope_gui)
  target_compile_definitions(fabscope PRIVATE FABSCOPE_GUI)
endif()

foreach(folder host/driver host/programs)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
