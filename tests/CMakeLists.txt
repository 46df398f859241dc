find_package(doctest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp sim/*.cpp)
add_executable(rmgr-tests ${sources})
target_link_libraries(rmgr-tests PRIVATE rmgr_cmd doctest::doctest ${SQLITE_LIBRARY})
set_target_properties(rmgr-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(fake-nvml SHARED fake_nvml/nvml.cpp)
set_target_properties(fake-nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-nvml)
# A sanitizer's runtime is linked into the executable, which does not export it.
target_compile_options(fake-nvml PRIVATE -fno-sanitize=all)
target_link_options(fake-nvml PRIVATE -fno-sanitize=all)

# tests/fuzz/run builds these with clang. The target only tells clang-tidy of them.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzzers OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzzers PRIVATE rmgr_core)

foreach(name matching pass)
  add_executable(rmgr-bench-${name} bench/${name}.cpp)
  target_link_libraries(rmgr-bench-${name} PRIVATE rmgr_core)
  set_target_properties(rmgr-bench-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
