# Writes the names and texts of the files below a folder, for embedded.cpp.
function(embed_folder folder output)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.[ch] ${folder}/*.fab)
  set(entries "")
  foreach(name IN LISTS names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
    file(READ ${folder}/${name} text)
    string(APPEND entries "{\"${name}\", R\"file(${text})file\"sv},\n")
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
