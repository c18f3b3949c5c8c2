cmake_minimum_required(VERSION 3.20)
project(shapes C CXX)

include(CheckSymbolExists)
check_symbol_exists(snprintf stdio.h HAS_SNPRINTF)
check_symbol_exists(no_such_function stdio.h HAS_NONSENSE)
if(NOT HAS_SNPRINTF OR HAS_NONSENSE)
  message(FATAL_ERROR "CMake's trials give wrong answers")
endif()
find_package(Threads REQUIRED)

add_library(shapes STATIC shapes.cpp)
add_library(shared_shapes SHARED shapes.cpp)
install(TARGETS shapes DESTINATION lib)
