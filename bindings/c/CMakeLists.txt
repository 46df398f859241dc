# The C library is a client of the public protocol, and shares no code with the executable.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(librmgr SHARED ${sources})
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/rmgr.map)
set_target_properties(librmgr PROPERTIES
                      OUTPUT_NAME rmgr EXPORT_NAME rmgr VERSION 1.0.0 SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${version_script}
                      PUBLIC_HEADER "include/rmgr.h;include/rmgr.hpp" UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(librmgr PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(librmgr PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(librmgr PRIVATE nlohmann_json::nlohmann_json)
# It is never unloaded, because a runtime such as LuaJIT's may do that before it runs finalizers.
target_link_options(librmgr PRIVATE
                    -Wl,--version-script=${version_script},--no-undefined,--gc-sections,-z,nodelete)
target_compile_definitions(librmgr PRIVATE RMGR_VERSION="${PROJECT_VERSION}")
# `cmake --install` then works after a build of the executable alone.
add_dependencies(rm librmgr)

install(TARGETS librmgr EXPORT rmgr)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rmgr)
install(EXPORT rmgr NAMESPACE rmgr:: FILE rmgrConfig.cmake DESTINATION ${package_dir})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(rmgrConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rmgrConfigVersion.cmake DESTINATION ${package_dir})

# The path is relative to rmgr.pc, because the prefix may be given as late as `cmake --install`.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(rmgr.pc.in rmgr.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rmgr.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
