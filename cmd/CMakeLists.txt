# completions/init.sh becomes the constant embedded::init_sh in "embedded/init_sh.hpp".
file(GLOB texts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/completions/* ${PROJECT_SOURCE_DIR}/man/*
     web/openapi.json web/dashboard/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${texts})
foreach(path IN LISTS texts)
  cmake_path(GET path FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${path} text)
  configure_file(embedded.hpp.in generated/embedded/${name}.hpp @ONLY)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/cmd/main\\.cpp$")
add_library(rmgr_cmd STATIC ${sources})
target_link_libraries(rmgr_cmd PUBLIC rmgr_core rmgr_store rmgr_exec
                      PRIVATE ${UV_LIBRARY} ${CSV_LIBRARY} ${ZLIB_LIBRARY} CLI11::CLI11
                              nlohmann_json::nlohmann_json ${HTTP_PARSER_LIBRARY})
target_link_libraries(rmgr_cmd PRIVATE ${CURSES_LIBRARY} ${TERMINFO_LIBRARY})
target_include_directories(rmgr_cmd SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR})
set_source_files_properties(cli/command_line/manual.cpp cli/commands/shell_init.cpp web/files.cpp
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT RMGR_SANITIZE)
  # Most of this costs more to page in than to execute. Excepted is the way of jobs in bulk.
  list(FILTER sources EXCLUDE REGEX "/cmd/(io|api/wire|cli/stream|broker/(books|jobs|protocol))/")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Os)
endif()

add_executable(rm main.cpp)
target_link_libraries(rm PRIVATE rmgr_cmd)
set_target_properties(rm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT RMGR_SANITIZE)
  # libc stays shared, because labs look users up through its plug-ins.
  target_link_options(rm PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections,--as-needed)
endif()
add_custom_command(TARGET rm POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink rm ${PROJECT_BINARY_DIR}/rmgr
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/man
                   COMMAND $<TARGET_FILE:rm> --role=manual ${PROJECT_BINARY_DIR}/man/man1)

# Only rmgr goes on PATH, and nothing is installed under a name of the system's rm.
set(private_dir ${CMAKE_INSTALL_LIBEXECDIR}/rmgr)
install(TARGETS rm RUNTIME DESTINATION ${private_dir})
file(RELATIVE_PATH link ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/rmgr/rm)
file(CREATE_LINK ${link} ${CMAKE_CURRENT_BINARY_DIR}/installed-link SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/installed-link TYPE BIN RENAME rmgr)
install(DIRECTORY ${PROJECT_BINARY_DIR}/man/ TYPE MAN)
install(FILES ../completions/rmgr.bash RENAME rmgr
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Below /usr, Debian's zsh looks only in the second.
foreach(folder site-functions vendor-completions)
  install(FILES ../completions/rmgr.zsh RENAME _rmgr
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()
install(FILES ../completions/rmgr.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
