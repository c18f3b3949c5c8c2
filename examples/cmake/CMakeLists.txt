cmake_minimum_required(VERSION 3.20)
project(greeting CXX)

add_executable(greeting greeting.cpp)
target_compile_definitions(greeting PRIVATE BUILT_WITH="CMake ${CMAKE_VERSION} and ${CMAKE_GENERATOR}")
