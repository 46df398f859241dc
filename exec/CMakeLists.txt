file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(rmgr_exec STATIC ${sources})
target_link_libraries(rmgr_exec PUBLIC rmgr_core PRIVATE ${HWLOC_LIBRARY})
