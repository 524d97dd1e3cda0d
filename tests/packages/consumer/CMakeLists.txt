cmake_minimum_required(VERSION 4.4)
project(consumer C CXX)

find_package(dagcut 0.1 REQUIRED)

add_executable(adjacency_list adjacency_list.cpp)
target_link_libraries(adjacency_list PRIVATE dagcut::core)

add_executable(dsp dsp_main.cpp)
target_link_libraries(dsp PRIVATE dagcut::dagcut)

add_executable(release release.c)
target_link_libraries(release PRIVATE dagcut::c)
