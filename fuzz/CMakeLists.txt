fabscope_library(fabscope_fuzz campaign explore parsers search targets triage verify)
target_link_libraries(fabscope_fuzz PUBLIC fabscope_replay)
target_compile_options(fabscope_fuzz PRIVATE ${fabscope_uncounted_options})

set(FABSCOPE_FUZZING_ENGINE "" CACHE STRING
    "Link the worker with this, and leave instrumentation to the compiler's flags")
set(worker_sources worker/reporter.cpp worker/worker.cpp)

if(FABSCOPE_FUZZING_ENGINE)
  add_executable(fabscope-worker ${worker_sources})
  target_link_libraries(fabscope-worker PRIVATE fabscope_fuzz ${FABSCOPE_FUZZING_ENGINE})
elseif(FABSCOPE_SANITIZE)
  add_executable(fabscope-worker ${worker_sources})
  target_link_libraries(fabscope-worker PRIVATE fabscope_fuzz)
  # The transports count their own coverage; the parsers' targets need this as well.
  target_compile_options(fabscope_replay PRIVATE ${fabscope_fuzz_counters})
  file(GLOB parsers ../core/scenario/*_parser.cpp ../core/scenario/*_printer.cpp
       ../core/scenario/*_syntax.cpp ../core/trace/filter_parser.cpp ../core/base/tokens.cpp
       ../core/base/text.cpp)
  set_source_files_properties(${parsers} TARGET_DIRECTORY fabscope_core
                              PROPERTIES COMPILE_OPTIONS "${fabscope_fuzz_counters}")
  target_link_options(fabscope-worker PRIVATE -fsanitize=fuzzer)
else()
  # For the worker of a project that adds a transport.
  add_library(fabscope_worker STATIC ${worker_sources})
  target_link_libraries(fabscope_worker PUBLIC fabscope_fuzz)
  target_link_options(fabscope_worker INTERFACE -fsanitize=fuzzer)
endif()
