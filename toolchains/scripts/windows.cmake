# Has CMake use our toolchain for Windows, which it takes for MinGW's.
{cross}
set(CMAKE_C_COMPILER {clang})
set(CMAKE_CXX_COMPILER {clangxx})
set(CMAKE_ASM_COMPILER {clang})
foreach(archiver CMAKE_AR CMAKE_C_COMPILER_AR CMAKE_CXX_COMPILER_AR)
  set(${archiver} {ar} CACHE FILEPATH "")
endforeach()
foreach(indexer CMAKE_RANLIB CMAKE_C_COMPILER_RANLIB CMAKE_CXX_COMPILER_RANLIB)
  set(${indexer} {ranlib} CACHE FILEPATH "")
endforeach()

# Build scripts expect Microsoft's file names. CMake sets MinGW's after it has read this file, and then reads it again.
set(CMAKE_USER_MAKE_RULES_OVERRIDE "${CMAKE_CURRENT_LIST_FILE}")
foreach(kind STATIC_LIBRARY SHARED_LIBRARY SHARED_MODULE IMPORT_LIBRARY)
  set(CMAKE_${kind}_PREFIX "")
endforeach()
set(CMAKE_STATIC_LIBRARY_SUFFIX ".lib")
set(CMAKE_IMPORT_LIBRARY_SUFFIX ".lib")
