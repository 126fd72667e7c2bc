# The C programs that the tests host, built as a user would: by the system's compiler, unsanitized.
find_program(C_COMPILER NAMES cc gcc clang REQUIRED)
set(libraries ${PROJECT_BINARY_DIR}/lib/fabscope)
set(scif_flags -I${libraries}/include -L${libraries} -lscif -pthread)
set(fabric_flags -lfabric)
set(verbs_flags -libverbs -lrdmacm)
foreach(kind scif fabric verbs)
  set(program ${PROJECT_BINARY_DIR}/${kind}-program)
  add_custom_command(
    OUTPUT ${program}
    COMMAND ${C_COMPILER} -std=gnu11 -Wall -Wextra -Werror -Wno-missing-field-initializers
            -I${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_LIST_DIR}/${kind}_program.c ${${kind}_flags}
            -o ${program}
    DEPENDS host/${kind}_program.c host/check.h fabscope_libscif ${libraries}/include/scif.h
    VERBATIM)
  target_sources(fabscope-tests-host PRIVATE ${program})
endforeach()

# Those with a race, optimised and with debug information.
file(GLOB races CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/races/*.c)
foreach(source IN LISTS races)
  cmake_path(GET source STEM name)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/race-${name}
    COMMAND ${C_COMPILER} -std=gnu11 -g -O2 -Wall -Werror -I${PROJECT_SOURCE_DIR} ${source}
            -Wl,--as-needed ${scif_flags} ${fabric_flags} ${verbs_flags}
            -o ${PROJECT_BINARY_DIR}/race-${name}
    DEPENDS ${source} host/races/link.h host/check.h fabscope_libscif ${libraries}/include/scif.h
    VERBATIM)
  target_sources(fabscope-tests-host PRIVATE ${PROJECT_BINARY_DIR}/race-${name})
endforeach()
