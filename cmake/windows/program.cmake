# The program for Windows, which needs no DLL but the system's.
enable_language(RC)
target_sources(gpuship PRIVATE cmake/header_libraries.cpp cmake/windows/gpuship.rc)
set_source_files_properties(cmake/header_libraries.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(gpuship PROPERTIES GPUSHIP_STATIC ON)
# A folder that is compiled as one file has more sections than a plain object file can number.
foreach(target gpuship_core gpuship_hot gpuship)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
endforeach()
# Each thread gets the stack of the main one, which is that of Linux.
target_link_options(gpuship PRIVATE -static -Wl,--stack,8388608,--no-insert-timestamp)
