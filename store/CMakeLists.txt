file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(rmgr_store STATIC ${sources})
target_link_libraries(rmgr_store PUBLIC rmgr_core PRIVATE ${SQLITE_LIBRARY})
