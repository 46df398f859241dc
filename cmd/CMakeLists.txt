# The executable, the text files that it embeds, and its installation.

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
add_library(embedded INTERFACE)
target_include_directories(embedded INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(rm main.cpp)
target_link_libraries(rm PRIVATE rmgr_layers)
target_link_options(rm PRIVATE LINKER:--gc-sections,--as-needed)
if(NOT RMGR_SANITIZE AND NOT RMGR_SHARED_LIBS)
  # libc stays shared, because it looks users up through NSS modules.
  target_link_options(rm PRIVATE -static-libstdc++ -static-libgcc)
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
# Below /usr, Debian's zsh searches only vendor-completions.
foreach(folder site-functions vendor-completions)
  install(FILES ../completions/rmgr.zsh RENAME _rmgr
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()
install(FILES ../completions/rmgr.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
