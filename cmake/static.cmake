# The program that needs nothing of the system. With GPUSHIP_STATIC it is the target gpuship.
# Otherwise it is gpuship_static, which links the objects of the ordinary program again.
# Either needs `scripts/static-curl BUILD_FOLDER` first.
if(GPUSHIP_STATIC)
  set(program gpuship)
else()
  set(program gpuship_static)
  add_executable(gpuship_static EXCLUDE_FROM_ALL $<TARGET_OBJECTS:gpuship>)
  target_link_libraries(gpuship_static PRIVATE gpuship_core)
  set_target_properties(gpuship_static PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()
set(own cmake/header_libraries.cpp cmake/static_program.cpp)
target_sources(${program} PRIVATE ${own})
set_source_files_properties(${own} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(${program} PROPERTIES GPUSHIP_STATIC ON)
target_link_options(${program} PRIVATE -static-pie -Wl,--gc-sections)
