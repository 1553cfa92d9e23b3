cmake_minimum_required(VERSION 3.25)
project(gpuship VERSION 0.1.0 LANGUAGES NONE)

option(GPUSHIP_TESTS "Build the unit tests" OFF)
option(GPUSHIP_WERROR "Treat compiler warnings as errors" OFF)
set(GPUSHIP_SANITIZE "" CACHE STRING "Sanitizers to build with, as in address,undefined")
option(GPUSHIP_UNITY "Compile each folder of src/ as one file" ON)
option(GPUSHIP_STATIC "Link a program that needs nothing of the system" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
include(cmake/dependencies.cmake)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros "${CCACHE}")
endif()

# Plain data is built with designated initialisers that leave the other members at their defaults.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(GPUSHIP_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC bug 105329: false alarms inside std::string
endif()
if(GPUSHIP_SANITIZE)
  add_compile_options(-fsanitize=${GPUSHIP_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GPUSHIP_SANITIZE})
endif()

include(cmake/finding_codes.cmake)
gpuship_finding_codes("${PROJECT_BINARY_DIR}/generated/model/finding_code.h" data/findings.toml)
include(cmake/embed_data.cmake)
file(GLOB data_files CONFIGURE_DEPENDS data/*.toml data/*.html data/*.cpp data/triage/*.toml)
gpuship_embed_data("${PROJECT_BINARY_DIR}/data_files.cpp" ${data_files})

file(GLOB_RECURSE readers CONFIGURE_DEPENDS src/base/* src/model/* src/formats/* src/scan/* src/compat/*)
add_custom_command(OUTPUT scan_version.cpp DEPENDS ${readers} cmake/scan_version.cmake
                   COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" -DOUTPUT=scan_version.cpp
                           -P "${PROJECT_SOURCE_DIR}/cmake/scan_version.cmake")

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
# Each system has its own part of base/. `abi` runs a compiler and reads DWARF, on Linux alone.
if(WIN32)
  list(FILTER core_sources EXCLUDE REGEX "/src/(base/linux|commands/abi)/")
else()
  list(FILTER core_sources EXCLUDE REGEX "/src/base/windows/")
endif()
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(REMOVE_ITEM core_sources ${cli_sources})
# Nearly all of a run's time is spent in these.
set(hot_sources ${core_sources})
list(FILTER hot_sources INCLUDE REGEX
     "/src/(base|model|formats|scan|compat|commands/(list|triage))/")
list(REMOVE_ITEM core_sources ${hot_sources})

add_library(gpuship_headers INTERFACE)
target_include_directories(gpuship_headers INTERFACE src "${PROJECT_BINARY_DIR}/generated")
target_compile_definitions(gpuship_headers INTERFACE GPUSHIP_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpuship_headers INTERFACE gpuship::libraries)

add_library(gpuship_hot OBJECT ${hot_sources})
target_link_libraries(gpuship_hot PRIVATE gpuship_headers)
add_library(gpuship_core STATIC ${core_sources} "${PROJECT_BINARY_DIR}/data_files.cpp"
                                "${PROJECT_BINARY_DIR}/scan_version.cpp"
                                $<TARGET_OBJECTS:gpuship_hot>)
target_link_libraries(gpuship_core PUBLIC gpuship_headers)

add_executable(gpuship ${cli_sources})
target_link_libraries(gpuship PRIVATE gpuship_core)
include(cmake/build_time.cmake)
if(WIN32)
  include(cmake/windows/program.cmake)
else()
  include(cmake/static.cmake)
endif()
include(cmake/install.cmake)

if(GPUSHIP_TESTS)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
  # Users' compilers build this one. It is built here for its warnings, and for clang-tidy.
  add_library(caller OBJECT data/caller.cpp)
  set_target_properties(caller PROPERTIES CXX_STANDARD 11)
  target_compile_definitions(caller PRIVATE GPUSHIP_STUBS)
endif()
