# What is installed, and the packages that are made of it.

# Not the host's own folder for libraries, since `fabscope` finds these relative to itself.
set(libraries lib/fabscope)
set(cmake_folder lib/cmake/Fabscope)
set(doc_folder share/doc/fabscope)
set(manual ${CMAKE_CURRENT_BINARY_DIR}/fabscope.1)

install(TARGETS fabscope RUNTIME DESTINATION bin)
# It comes from the sanitized build, and `./dev build` puts it here.
install(PROGRAMS ${PROJECT_BINARY_DIR}/fabscope-worker DESTINATION bin OPTIONAL)
install(FILES fabscope.desktop DESTINATION share/applications)
install(FILES fabscope.svg DESTINATION share/icons/hicolor/scalable/apps)
install(FILES fabscope.xml DESTINATION share/mime/packages)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/app/host/wire/kit DESTINATION share/fabscope)

function(install_manuals)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:fabscope>\" manual OUTPUT_FILE \"${manual}\"
                                COMMAND_ERROR_IS_FATAL ANY)" ${ARGN})
  install(FILES ${manual} DESTINATION share/man/man1 ${ARGN})
  install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME fabscope ${ARGN})
  install(FILES completion.fish DESTINATION share/fish/vendor_completions.d RENAME fabscope.fish ${ARGN})
  install(FILES completion.zsh DESTINATION share/zsh/vendor-completions RENAME _fabscope ${ARGN})
  install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
                ${PROJECT_SOURCE_DIR}/LICENSE
          DESTINATION ${doc_folder} ${ARGN})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${doc_folder} ${ARGN})
  install(FILES ${PROJECT_SOURCE_DIR}/replay/store/capture.capnp
          DESTINATION ${doc_folder}/replay/store ${ARGN})
endfunction()

# The licences of the Debian packages whose code or fonts lie inside a program.
function(install_notices packages)
  foreach(package IN LISTS packages)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${doc_folder}/notices
            RENAME ${package} OPTIONAL ${ARGN})
  endforeach()
endfunction()

set(built_in libboost1.81-dev libcli11-dev libutfcpp-dev nlohmann-json3-dev)
install_manuals()
install_notices("${built_in};libimgui-dev;fonts-inter;fonts-dejavu-core;fonts-font-awesome")

# For find_package(Fabscope).
set(parts main worker_start worker cli driver program_search programs outside wire fuzz replay core)
list(TRANSFORM parts PREPEND fabscope_ OUTPUT_VARIABLE targets)
if(FABSCOPE_GUI)
  list(APPEND targets fabscope_gui)
endif()
foreach(target IN LISTS targets)
  string(REPLACE fabscope_ "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
endforeach()
add_dependencies(fabscope fabscope_worker fabscope_worker_start)
install(TARGETS ${targets} EXPORT FabscopeTargets ARCHIVE DESTINATION ${libraries}/static
        INCLUDES DESTINATION include/fabscope)
install(EXPORT FabscopeTargets NAMESPACE Fabscope:: DESTINATION ${cmake_folder})
include(${PROJECT_SOURCE_DIR}/cmake/PublicHeaders.cmake)
foreach(header IN LISTS fabscope_public_headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${PROJECT_SOURCE_DIR}/${header} DESTINATION include/fabscope/${folder})
endforeach()
include(CMakePackageConfigHelpers)
configure_file(FabscopeConfig.cmake.in FabscopeConfig.cmake @ONLY)
write_basic_package_version_file(FabscopeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/FabscopeConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/FabscopeConfigVersion.cmake
              ${PROJECT_SOURCE_DIR}/cmake/Libraries.cmake
        DESTINATION ${cmake_folder})

# For machines with no root and an older C library. The archives are named as files, since their
# targets would bring the shared libraries along.
add_executable(fabscope-static EXCLUDE_FROM_ALL ../main/main.cpp
               ../main/no_added_transports.cpp static_fmt.cpp)
set_target_properties(fabscope-static PROPERTIES UNITY_BUILD OFF)
target_include_directories(fabscope-static PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fabscope-static PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")
foreach(part cli driver program_search programs outside wire fuzz replay core)
  target_link_libraries(fabscope-static PRIVATE $<TARGET_FILE:fabscope_${part}>)
  add_dependencies(fabscope-static fabscope_${part})
endforeach()
target_link_libraries(fabscope-static PRIVATE -lboost_context -lcapnp -lkj -ldeflate -ldw -lelf
                      -larchive -lhs -lre2 -lsqlite3 -lxxhash -lbz2 -llzma -lzstd -lz)
target_link_options(fabscope-static PRIVATE -static -s)
set(static COMPONENT static EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:fabscope-static> DESTINATION bin RENAME fabscope ${static})
install_manuals(${static})
install_notices("${built_in};libc6;libstdc++6;libboost-context1.81-dev;libcapnp-dev;libdeflate-dev;\
libarchive-dev;libre2-dev;libvectorscan-dev;\
libdw-dev;libfmt-dev;libsqlite3-dev;libxxhash-dev;libbz2-dev;liblzma-dev;libzstd-dev;zlib1g-dev"
                ${static})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME fabscope)
set(CPACK_PACKAGE_CONTACT "The Fabscope authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "diagnose and fuzz fabric protocols, without the hardware")
set(CPACK_PACKAGE_DESCRIPTION "Explains RoCE pcaps and kernel logs, and runs SCIF, mlx5, GPUDirect, usNIC
and the PCIe BTL on a simulated machine, with your own drivers and programs.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# They build drivers, name the functions of a crash, and draw without a GPU.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-19, binutils, make, llvm-19, libgl1-mesa-dri")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, pkg-config, libclang-rt-19-dev, libboost-context1.81-dev, \
libcapnp-dev, libdeflate-dev, libdw-dev, libfmt-dev, libgl-dev, libglfw3-dev, libimgui-dev, \
libarchive-dev, libre2-dev, libvectorscan-dev, \
libsqlite3-dev, libpng-dev, libxxhash-dev, libzstd-dev, zlib1g-dev")
include(CPack)
