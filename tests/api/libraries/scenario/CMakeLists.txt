cmake_minimum_required(VERSION 3.22)
project(scenario LANGUAGES CXX)

find_package(rmgr 0.1 REQUIRED)
add_executable(scenario library.cpp)
target_link_libraries(scenario PRIVATE rmgr::rmgr)
