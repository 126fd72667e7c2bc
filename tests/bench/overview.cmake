include(${CMAKE_CURRENT_LIST_DIR}/window.cmake)
