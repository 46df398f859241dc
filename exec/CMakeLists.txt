file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(rmgr_exec STATIC ${sources})
target_link_libraries(rmgr_exec PUBLIC rmgr_core PRIVATE ${HWLOC_LIBRARY} ${CMAKE_DL_LIBS})
# Only hwloc needs no_udev.cpp, and the linker reads hwloc after it has passed our archive.
target_link_options(rmgr_exec INTERFACE -Wl,--undefined=udev_new)
