# The kit, built as a user would: by the system's compiler and Verilator, unsanitized.
find_program(C_COMPILER NAMES cc gcc clang REQUIRED)
set(kit ${PROJECT_SOURCE_DIR}/app/host/wire/kit)
set(agent ${PROJECT_BINARY_DIR}/verbs-agent)
add_custom_command(
  OUTPUT ${agent}
  COMMAND ${C_COMPILER} -std=gnu11 -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers
          ${kit}/verbs_agent.c -libverbs -lrdmacm -lz -o ${agent}
  DEPENDS ${kit}/verbs_agent.c
  VERBATIM)

set(bench ${PROJECT_BINARY_DIR}/example-core)
set(bench_sources ${kit}/example/responder.sv ${kit}/example/testbench.cc ${kit}/fabscope_step.c)
add_custom_command(
  OUTPUT ${bench}
  COMMAND verilator --cc --exe --build -Mdir ${bench}.dir -o ${bench} -MAKEFLAGS -s -LDFLAGS -lz
          ${bench_sources}
  DEPENDS ${bench_sources} ${kit}/fabscope_step.h
  VERBATIM)
target_sources(fabscope-tests-wire PRIVATE ${agent} ${bench})
