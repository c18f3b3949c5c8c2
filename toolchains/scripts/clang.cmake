# Has CMake use our clang.
set(CMAKE_C_COMPILER "{clang}")
set(CMAKE_CXX_COMPILER "{clangxx}")
set(CMAKE_ASM_COMPILER "{clang}")
foreach(archiver CMAKE_AR CMAKE_C_COMPILER_AR CMAKE_CXX_COMPILER_AR)
  set(${archiver} "{ar}" CACHE FILEPATH "")
endforeach()
foreach(indexer CMAKE_RANLIB CMAKE_C_COMPILER_RANLIB CMAKE_CXX_COMPILER_RANLIB)
  set(${indexer} "{ranlib}" CACHE FILEPATH "")
endforeach()

if({is-cross}) # this machine's libraries are of no use
  set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
  list(APPEND CMAKE_SYSTEM_IGNORE_PREFIX_PATH / /usr /usr/local) # find_package would get these from PATH
endif()

