# Builds rmgr. docs/development.md describes the options, and the presets of CMakePresets.json.
cmake_minimum_required(VERSION 3.22)
project(rmgr VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(RMGR_TESTS "Build the unit tests, and register all suites with CTest" OFF)
option(RMGR_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(RMGR_WERROR "Treat warnings as errors" OFF)
option(RMGR_SHARED_LIBS "Link the system's shared libraries instead of its static ones" OFF)
option(CMAKE_UNITY_BUILD "Compile the files of each folder as one unit" ON)

include(GNUInstallDirs)

# Compiler settings

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_CXX_FLAGS_RELEASE -O2)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # When it optimises, g++ 12 gives these warnings wrongly for std::optional and std::string.
  add_compile_options($<$<CONFIG:Release>:-Wno-maybe-uninitialized> $<$<CONFIG:Release>:-Wno-restrict>)
  # In a unity build, g++ takes each source file for a header.
  add_compile_options(-Wno-subobject-linkage)
  # With a heap of 512 MiB, g++ collects its garbage less often, which saves 8% of its time.
  add_compile_options(--param=ggc-min-heapsize=524288)
endif()
if(RMGR_WERROR)
  add_compile_options(-Werror)
endif()
if(RMGR_SANITIZE)
  # -O0 builds a third faster than -O1, and -g1 is enough for a stack trace.
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1 -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  # Relocating UBSan's tables would cost each process 100 MiB.
  add_link_options(-fsanitize=address,undefined -no-pie)
  # As a shared library beside ASan, GCC's UBSan ignores log_path, and a daemon's report is lost.
  add_link_options("$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()

# Libraries

# Makes the target system::NAME. Static archives are preferred, because each shared library adds
# at least 8% to the start-up of every command.
function(import_library name)
  if(RMGR_SHARED_LIBS)
    set(variable ${name}_SHARED_LIBRARY)
    find_library(${variable} ${name} REQUIRED)
  else()
    set(variable ${name}_LIBRARY)
    find_library(${variable} NAMES lib${name}_a.a lib${name}.a ${name} REQUIRED)
  endif()
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES IMPORTED_LOCATION ${${variable}})
endfunction()

foreach(name csv hwloc ncursesw sqlite3 tinfo uv z)
  import_library(${name})
endforeach()
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# Only OpenSSL's headers are used here. cmd/io/tls.cpp loads the library when a pool needs it.
add_library(openssl_headers INTERFACE)
target_include_directories(openssl_headers SYSTEM INTERFACE ${OPENSSL_INCLUDE_DIR})

add_library(fmt_library INTERFACE)
if(RMGR_SHARED_LIBS)
  target_link_libraries(fmt_library INTERFACE fmt::fmt)
else()
  # Debian has no static {fmt}, so the files that need more than fmt::format's declaration compile
  # it in header-only mode.
  target_include_directories(fmt_library SYSTEM INTERFACE
                             $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
  set_source_files_properties(core/base/fmt.cpp cmd/compat/htcondor/values.cpp PROPERTIES
                              COMPILE_DEFINITIONS FMT_HEADER_ONLY SKIP_PRECOMPILE_HEADERS ON)
endif()

if(NOT RMGR_SHARED_LIBS AND hwloc_LIBRARY MATCHES "\\.a$")
  # Static hwloc calls libudev, which exists only as a shared library. These functions are bound at
  # their first call, and exec/machine/processors.cpp loads the library before that.
  set(udev_functions udev_new udev_unref udev_device_new_from_subsystem_sysname
                     udev_device_get_property_value udev_device_unref)
  list(TRANSFORM udev_functions PREPEND LINKER:--ignore-unresolved-symbol=)
  target_link_options(system::hwloc INTERFACE ${udev_functions}
                      LINKER:--export-dynamic-symbol=udev_*,-z,lazy)
  target_compile_definitions(system::hwloc INTERFACE RMGR_LOAD_UDEV)
endif()

# Layers

# Compiles each folder of a target as one unit, with the common headers precompiled. Those must be
# compiled with the same optimisation as their users, so there is one set for each level.
function(compile_by_folder target optimization)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE ${optimization})

  set(headers precompiled_headers${optimization})
  if(NOT TARGET ${headers})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
    add_library(${headers} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
    target_link_libraries(${headers} PRIVATE fmt_library)
    target_compile_options(${headers} PRIVATE ${optimization})
    target_precompile_headers(${headers} PRIVATE
                              <algorithm> <array> <chrono> <cmath> <deque> <filesystem> <functional>
                              <map> <memory> <optional> <ranges> <set> <span> <string>
                              <unordered_map> <variant> <vector> <fmt/core.h>)
  endif()
  target_precompile_headers(${target} REUSE_FROM ${headers})
endfunction()

# Makes a static library of all sources below a folder: cmd/io becomes the target rmgr_io. It may
# include the layers that it USES, and all layers below those. A layer that is COLD costs more to
# page in than to run, so it is optimised for size.
function(add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer COLD "" "USES;LIBRARIES")
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(rmgr_${name} STATIC ${sources})
  list(TRANSFORM layer_USES REPLACE "^(cmd/)?(.+)" "rmgr_\\2")
  target_link_libraries(rmgr_${name} PUBLIC ${layer_USES} fmt_library PRIVATE ${layer_LIBRARIES})
  target_include_directories(rmgr_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  set(optimization "")
  if(RMGR_SANITIZE AND name STREQUAL core)
    set(optimization -O1)  # The simulations spend their time in core.
  elseif(layer_COLD AND CMAKE_BUILD_TYPE STREQUAL Release AND NOT RMGR_SANITIZE)
    set(optimization -Os)
  endif()
  compile_by_folder(rmgr_${name} "${optimization}")
  set(layers rmgr_${name} ${layers} PARENT_SCOPE)
endfunction()

# tests/project/test_layout.py reads these lines, and fails on an include that they do not allow.
add_layer(core)
add_layer(store USES core LIBRARIES system::sqlite3)
add_layer(exec USES core LIBRARIES system::hwloc ${CMAKE_DL_LIBS})
add_layer(cmd/io USES store exec LIBRARIES system::uv nlohmann_json::nlohmann_json openssl_headers)
add_layer(cmd/api USES cmd/io LIBRARIES system::csv)
add_layer(cmd/client COLD USES cmd/api)
add_layer(cmd/broker USES cmd/client)
add_layer(cmd/node COLD USES cmd/client)
add_layer(cmd/cli COLD USES cmd/broker cmd/node
          LIBRARIES CLI11::CLI11 system::csv system::ncursesw system::tinfo system::z embedded)
add_layer(cmd/compat COLD USES cmd/cli)
add_layer(cmd/web COLD USES cmd/cli LIBRARIES Boost::headers embedded)

# Programs link this target to get every layer. The linker searches them as one group.
add_library(rmgr_layers INTERFACE)
target_link_libraries(rmgr_layers INTERFACE -Wl,--start-group ${layers} -Wl,--end-group)

set_source_files_properties(core/base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS RMGR_VERSION="${PROJECT_VERSION}")

add_subdirectory(cmd)
if(NOT RMGR_SANITIZE)
  add_subdirectory(bindings/c)
endif()
if(RMGR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Packages

# If `sudo cmake --install` made this file, it would belong to root, and a user's cpack would fail.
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
# These two are loaded at run time, where dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libudev1)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libssl3)
include(CPack)
