# What keeps the first build under three minutes on two cores.

# Code that is not hot compiles a fifth faster when it is optimised for size.
foreach(target gpuship_core gpuship)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

# Most of a build goes into the same templates, file after file. Compiling each folder of src/ as one
# file more than halves it, but the files' private names must then differ, and an edit costs a whole
# folder. Without GPUSHIP_UNITY it costs one file.
if(NOT GPUSHIP_UNITY)
  target_precompile_headers(gpuship_headers INTERFACE "${PROJECT_SOURCE_DIR}/cmake/common_headers.h")
  return()
endif()

foreach(path IN LISTS core_sources hot_sources)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${PROJECT_SOURCE_DIR}/src" OUTPUT_VARIABLE name)
  string(REGEX MATCH "^[a-z]+" group "${name}")
  # The commands are too much for one core.
  if(name MATCHES "^commands/[m-z][a-z]*/" AND path IN_LIST core_sources)
    set(group commands_from_m)
  endif()
  # windows.h defines macros with names that the other files use.
  if(name MATCHES "^base/windows/")
    set(group windows)
  endif()
  set_source_files_properties("${path}" PROPERTIES UNITY_GROUP "${group}")
endforeach()
set_target_properties(gpuship_core gpuship_hot PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
# GCC would spend a tenth of its time collecting garbage. This is in KiB.
foreach(target gpuship_core gpuship_hot gpuship)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1500000>)
endforeach()
# The static program has its own.
set_source_files_properties(src/base/linux/shared_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
