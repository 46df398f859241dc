file(GLOB_RECURSE sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/cmd/main\\.cpp$")
add_library(rmgr_cmd STATIC ${sources})
target_link_libraries(rmgr_cmd PUBLIC rmgr_core rmgr_store rmgr_exec
                      PRIVATE ${UV_LIBRARY} CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(rm main.cpp)
target_link_libraries(rm PRIVATE rmgr_cmd)
set_target_properties(rm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT RMGR_SANITIZE)
  # libc stays shared, because labs look users up through its plug-ins.
  target_link_options(rm PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections,--as-needed)
endif()
add_custom_command(TARGET rm POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink rm ${PROJECT_BINARY_DIR}/rmgr)
