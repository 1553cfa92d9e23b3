# Writes a source file that defines gpuship::data_files() from the files given, and has
# CMake run again when one of them changes.
function(gpuship_embed_data output)
  set(rows "")
  foreach(path IN LISTS ARGN)
    file(READ "${path}" text)
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE name)
    string(APPEND rows "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "base/data_files.h"

std::vector<gpuship::DataFile> gpuship::data_files() {
  return {
@rows@  };
}
]])
endfunction()
