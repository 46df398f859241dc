file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(rmgr_core STATIC ${sources})
# Distributions ship {fmt} only as a shared library, so fmt.cpp compiles its few functions in.
target_include_directories(rmgr_core SYSTEM PUBLIC
                           $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS RMGR_VERSION="${PROJECT_VERSION}")
