pkg_check_modules(Dw REQUIRED IMPORTED_TARGET libdw)
find_package(boost_context CONFIG REQUIRED)

# Writes the names and texts of the files below a folder, for embedded.cpp.
function(embed_folder folder output)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.[ch] ${folder}/*.fab)
  set(entries "")
  foreach(name IN LISTS names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
    file(READ ${folder}/${name} text)
    string(APPEND entries "{\"${name}\", R\"file(${text})file\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${output} CONTENT "@entries@" @ONLY)
endfunction()
embed_folder(${CMAKE_CURRENT_SOURCE_DIR}/kernel stand_in.inc)
embed_folder(${PROJECT_SOURCE_DIR}/captures/drivers examples.inc)

fabscope_library(fabscope_driver .)
target_include_directories(fabscope_driver SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(fabscope_driver PUBLIC fabscope_fuzz
                      PRIVATE Boost::context PkgConfig::Dw PkgConfig::Xxhash ${CMAKE_DL_LIBS})
target_link_libraries(fabscope_cli PUBLIC fabscope_driver)

# A command with a module is carried out in the worker, so that has the command line and the window.
add_library(fabscope_worker_start OBJECT worker/start.cpp)
target_link_libraries(fabscope_worker_start PUBLIC fabscope_cli)
if(FABSCOPE_GUI)
  target_link_libraries(fabscope_worker_start PUBLIC fabscope_gui)
  target_compile_definitions(fabscope_worker_start PRIVATE FABSCOPE_GUI)
endif()
if(TARGET fabscope-worker)
  target_link_libraries(fabscope-worker PRIVATE fabscope_worker_start)
endif()
