cmake_minimum_required(VERSION 3.20)
project(by_cmake C)

include(CheckSymbolExists)
check_symbol_exists(strdup string.h HAS_STRDUP)

add_library(by_cmake STATIC by_cmake.c)
target_compile_definitions(by_cmake PRIVATE HAS_STRDUP=$<BOOL:${HAS_STRDUP}>)
install(TARGETS by_cmake DESTINATION lib)
