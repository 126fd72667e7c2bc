fabscope_library(fabscope_fuzz . campaign search)
target_link_libraries(fabscope_fuzz PUBLIC fabscope_replay)

if(FABSCOPE_SANITIZE)
  add_executable(fabscope-worker targets/worker.cpp)
  target_link_libraries(fabscope-worker PRIVATE fabscope_fuzz)
  target_link_options(fabscope-worker PRIVATE -fsanitize=fuzzer)
else()
  # Compiled all the same, so that the lint and every compiler see it.
  add_library(fabscope_worker_source OBJECT targets/worker.cpp)
  target_link_libraries(fabscope_worker_source PRIVATE fabscope_fuzz)
endif()
