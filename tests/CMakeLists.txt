find_package(doctest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp sim/*.cpp)
add_executable(rmgr-tests ${sources})
target_link_libraries(rmgr-tests PRIVATE rmgr_cmd doctest::doctest ${SQLITE_LIBRARY})
set_target_properties(rmgr-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
