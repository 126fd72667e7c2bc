# Compiler settings for every target.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "Fabscope is built with clang 19 or later: set CXX=clang++-19. "
                      "(g++ 12 miscompiles its coroutines.)")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same for every unity build, so that one which CI does not make groups its files as CI's do.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 36)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# The checkout's place stays out of the objects, so that ccache can share them.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

# Designated initializers leave most members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror
                    -Wno-missing-field-initializers)

# Writes a sanitizer's ignorelist, and sets `variable` to the name that the compiler is given.
# ccache sees that name, so it tells the content and not the checkout's place.
function(fabscope_ignorelist variable content)
  string(MD5 hash "${content}")
  set(name ignorelist-${hash}.txt)
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/${name} CONTENT "${content}")
  if(NOT CMAKE_GENERATOR STREQUAL "Ninja")
    string(PREPEND name ${CMAKE_BINARY_DIR}/)
  endif()
  set(${variable} ${name} PARENT_SCOPE)
endfunction()

if(FABSCOPE_SANITIZE)
  # UBSan caches the vtables that it has checked, and a miss counts as an edge for the fuzzer. Those
  # of shared libraries move from run to run, and would make the same input cover other edges.
  fabscope_ignorelist(shared_vtables "[vptr]
type:_ZTIS*
type:_ZTINS*
type:_ZTIN3fmt*
type:_ZTIN2kj*
type:_ZTIN5capnp*
")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
                      -fsanitize-ignorelist=${shared_vtables})
  # These test every use of a pointer, and take over a third of the time to compile. ASan reports the
  # first two faults by itself. The third takes a cast, and app/CMakeLists.txt checks the code that casts.
  add_compile_options(-fno-sanitize=null,object-size,alignment)
  add_compile_definitions(_GLIBCXX_ASSERTIONS FABSCOPE_SANITIZE)
  add_link_options(-fsanitize=address,undefined)
  # For the fuzzer's speed. ASan makes a call of each memset into which stores have been merged,
  # and each of UBSan's checks takes the addresses of its tables.
  add_compile_options(-fno-builtin-memset
                      $<$<NOT:$<BOOL:$<TARGET_PROPERTY:POSITION_INDEPENDENT_CODE>>>:-fno-pie>)
  add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
  include(${CMAKE_CURRENT_LIST_DIR}/FuzzCounters.cmake)
  # UBSan's checks make even a vector's operator[] look too large to inline. Code whose coverage
  # is counted does without this, since what is inlined there would be counted too.
  set(fabscope_uncounted_options -mllvm=-inline-threshold=600)
endif()

# Adds a target from every .cpp file below the given folders.
function(fabscope_library name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
endfunction()
