fabscope_library(fabscope_fuzz . campaign parsers search)
target_link_libraries(fabscope_fuzz PUBLIC fabscope_replay)

set(FABSCOPE_FUZZING_ENGINE "" CACHE STRING
    "Link the worker with this, and leave instrumentation to the compiler's flags")
set(worker_sources targets/counters.cpp targets/reporter.cpp targets/worker.cpp)

if(FABSCOPE_FUZZING_ENGINE)
  add_executable(fabscope-worker ${worker_sources})
  target_link_libraries(fabscope-worker PRIVATE fabscope_fuzz ${FABSCOPE_FUZZING_ENGINE})
elseif(FABSCOPE_SANITIZE)
  add_executable(fabscope-worker ${worker_sources})
  target_link_libraries(fabscope-worker PRIVATE fabscope_fuzz)
  # See targets/counters.h.
  target_link_options(fabscope-worker PRIVATE -fsanitize=fuzzer
    LINKER:--wrap=__sanitizer_cov_8bit_counters_init LINKER:--wrap=__sanitizer_cov_pcs_init)
else()
  # Compiled all the same, so that the lint and every compiler see it.
  add_library(fabscope_worker_source OBJECT ${worker_sources})
  target_link_libraries(fabscope_worker_source PRIVATE fabscope_fuzz)
endif()
