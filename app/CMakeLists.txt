fabscope_library(fabscope_cli cli)
target_link_libraries(fabscope_cli PUBLIC fabscope_fuzz PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# A library, so that another project can link it with transports of its own.
add_library(fabscope_main STATIC main/main.cpp)
target_link_libraries(fabscope_main PUBLIC fabscope_cli)

add_library(fabscope_no_added_transports OBJECT main/no_added_transports.cpp)
target_link_libraries(fabscope_no_added_transports PRIVATE fabscope_core)

add_executable(fabscope)
target_link_libraries(fabscope PRIVATE fabscope_main fabscope_no_added_transports)

if(FABSCOPE_GUI)
  add_subdirectory(gui)
  target_link_libraries(fabscope_main PRIVATE fabscope_gui)
  target_compile_definitions(fabscope_main PRIVATE FABSCOPE_GUI)
endif()

add_subdirectory(host/driver)
add_subdirectory(host/libraries)
add_subdirectory(host/programs)
add_subdirectory(host/search)
add_subdirectory(host/wire)
if(FABSCOPE_SANITIZE)
  # These cast the memory of users' code to structures.
  foreach(part driver programs outside)
    target_compile_options(fabscope_${part} PRIVATE -fsanitize=alignment)
  endforeach()
endif()

# A command with a module is carried out in the worker, so that has the command line and the window.
add_library(fabscope_worker_start STATIC main/worker_start.cpp)
target_link_libraries(fabscope_worker_start PUBLIC fabscope_cli)
if(FABSCOPE_GUI)
  target_link_libraries(fabscope_worker_start PUBLIC fabscope_gui)
  target_compile_definitions(fabscope_worker_start PRIVATE FABSCOPE_GUI)
endif()
if(TARGET fabscope-worker)
  target_link_libraries(fabscope-worker PRIVATE fabscope_worker_start fabscope_no_added_transports)
endif()

if(NOT FABSCOPE_SANITIZE AND NOT FABSCOPE_FUZZING_ENGINE)
  add_subdirectory(package)
endif()
