# The test programs, and the suites that CTest runs.
find_package(doctest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp sim/*.cpp)
add_executable(rmgr-tests ${sources})
target_link_libraries(rmgr-tests PRIVATE rmgr_layers doctest::doctest system::sqlite3)
compile_by_folder(rmgr-tests "")
# Test files are compiled one by one, so that each can choose its local names freely.
set_target_properties(rmgr-tests PROPERTIES UNITY_BUILD OFF)

file(GLOB sources CONFIGURE_DEPENDS sim/control/*.cpp)
add_executable(rmgr-sim ${sources})
target_link_libraries(rmgr-sim PRIVATE rmgr_layers doctest::doctest system::sqlite3)
compile_by_folder(rmgr-sim "")
# Only this file may hold the implementation of doctest.
set_source_files_properties(sim/control/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(fake-nvml SHARED fake_nvml/nvml.cpp)
target_include_directories(fake-nvml PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(fake-nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-nvml)
# A sanitizer's runtime is linked into the executable, which does not export it.
target_compile_options(fake-nvml PRIVATE -fno-sanitize=all)
target_link_options(fake-nvml PRIVATE -fno-sanitize=all)

# tests/fuzz/run builds the fuzzers with clang. This target only lists them for clang-tidy.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzzers OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzzers PRIVATE rmgr_core)

if(NOT RMGR_SANITIZE)
  foreach(name matching pass)
    add_executable(rmgr-bench-${name} bench/${name}.cpp)
    target_link_libraries(rmgr-bench-${name} PRIVATE rmgr_core)
  endforeach()
endif()

add_test(NAME unit COMMAND rmgr-tests)
add_test(NAME simulation COMMAND rmgr-sim)
set_tests_properties(unit simulation PROPERTIES LABELS unit)

# add_pytest(NAME LABELS PYTEST_ARGUMENT...) uses Debian's Python, because tests/prepare.sh installs
# packages for that one. A suite with the label `long` has a part of it with the label `short`.
function(add_pytest name labels)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND /usr/bin/python3 -B -m pytest -q ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "end-to-end;${labels}"
                       ENVIRONMENT RMGR_BINARY=${PROJECT_BINARY_DIR}/rmgr)
endfunction()

if(RMGR_SANITIZE)
  # A sanitized command takes a sixth of a second to start. That is too slow for all the tests, for
  # those with random kills, and for the five seconds that `stop --cancel` gives a site's commands.
  set(short tests/cli/test_run.py tests/cli/test_socket.py tests/shared/test_privilege.py
            tests/api/test_protocol.py tests/api/test_web_guards.py tests/pool/test_joining.py)
  add_pytest(sanitized-short short ${short})
  add_pytest(sanitized long ${short} tests/cli/test_arrays.py tests/cli/test_change.py
             tests/cli/test_confinement.py tests/cli/test_nesting.py tests/cli/test_worker.py
             tests/shared/test_permissions.py tests/pool/test_files.py tests/sites/test_pilots.py
             -k "not test_stop_cancel_and_a_dropped_site")
  set_property(TEST sanitized sanitized-short APPEND PROPERTY ENVIRONMENT RMGR_TEST_PATIENCE=300)
  return()
endif()

# Each folder with pytest files is a suite of that name.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
list(TRANSFORM suites REPLACE "/.*" "")
list(REMOVE_DUPLICATES suites)
list(REMOVE_ITEM suites vm)
foreach(suite IN LISTS suites)
  add_pytest(${suite} "" tests/${suite})
endforeach()
# Without --all, pytest selects no test of this suite, and exits with 5.
set_tests_properties(clients PROPERTIES SKIP_RETURN_CODE 5)
# These suites start the same installed schedulers.
set_tests_properties(bench clients sites PROPERTIES RESOURCE_LOCK peers)
# CTest starts the most expensive suite first.
set_tests_properties(cli PROPERTIES COST 600)

add_pytest(vm long tests/vm --all)
add_pytest(vm-short short tests/vm --all -k "test_as_root or under_systemd or power_cut")
add_pytest(ordinary-user long tests/cli tests/compat --ordinary-user)
add_pytest(ordinary-user-short short --ordinary-user tests/cli/test_confinement.py
           tests/cli/test_instance.py tests/cli/test_run.py tests/cli/test_state_folder.py
           tests/cli/test_submit.py)

add_test(NAME fuzz COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run)
set_tests_properties(fuzz PROPERTIES LABELS "fuzz;slow" COST 300)
