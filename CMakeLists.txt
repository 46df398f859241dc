cmake_minimum_required(VERSION 3.22)
project(rmgr VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(RMGR_TESTS "Build the unit tests and the simulation" OFF)
option(RMGR_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(RMGR_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  # When it optimises, g++ 12 wrongly says these of std::optional and of std::string.
  add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-restrict>")
endif()
if(RMGR_WERROR)
  add_compile_options(-Werror)
endif()
if(RMGR_SANITIZE)
  # -O0 builds a third sooner than -O1, and -g1 is enough for a stack trace.
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1 -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  # Relocating UBSan's tables would cost each process 100 MiB.
  add_link_options(-fsanitize=address,undefined -no-pie)
  # As a shared library beside ASan, GCC's UBSan ignores log_path, and a daemon's report is lost.
  add_link_options("$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
include_directories(${PROJECT_SOURCE_DIR})

# Static archives come first: each shared library adds to the start-up of every command.
find_library(SQLITE_LIBRARY NAMES libsqlite3.a sqlite3 REQUIRED)
find_library(UV_LIBRARY NAMES libuv_a.a libuv.a uv REQUIRED)
find_library(HWLOC_LIBRARY NAMES libhwloc.a hwloc REQUIRED)
find_library(CSV_LIBRARY NAMES libcsv.a csv REQUIRED)
find_library(HTTP_PARSER_LIBRARY NAMES libhttp_parser.a http_parser REQUIRED)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_library(CURSES_LIBRARY NAMES libncursesw.a ncursesw REQUIRED)
find_library(TERMINFO_LIBRARY NAMES libtinfo.a tinfo REQUIRED)
# Only its headers: the library is loaded when a pool first needs it.
find_package(OpenSSL 3 REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(core)
if(RMGR_SANITIZE)
  target_compile_options(rmgr_core PRIVATE -O1)  # the simulations spend their time there
endif()
add_subdirectory(store)
add_subdirectory(exec)
add_subdirectory(cmd)
if(NOT RMGR_SANITIZE)
  add_subdirectory(bindings/c)
endif()
if(RMGR_TESTS)
  add_subdirectory(tests)
endif()

# Made by a first `sudo cmake --install`, it would be root's, and fail the user's cpack.
if(NOT EXISTS ${PROJECT_BINARY_DIR}/install_manifest.txt)
  file(TOUCH ${PROJECT_BINARY_DIR}/install_manifest.txt)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rmgr maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Resource manager for a laptop, a lab or a pool")
set(CPACK_PACKAGE_DESCRIPTION "Queues jobs in SQLite and confines them in cgroups, with no set-up.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libssl3)  # loaded only by a pool
include(CPack)
