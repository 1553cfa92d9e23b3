# For a wheel the program goes among its scripts, and all else into the environment's prefix.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(programs "${CMAKE_INSTALL_BINDIR}")
set(shared "${CMAKE_INSTALL_DATADIR}")
set(notices "${shared}/doc/gpuship")
if(SKBUILD)
  set(programs "${SKBUILD_SCRIPTS_DIR}")
  set(shared "${SKBUILD_DATA_DIR}/share")
  set(notices "${SKBUILD_METADATA_DIR}/licenses/bundled")
endif()
install(TARGETS gpuship DESTINATION "${programs}")

# The program describes itself, so these need one that runs here.
function(gpuship_generate kind name folder)
  set(path "${PROJECT_BINARY_DIR}/generated/${name}")
  add_custom_command(OUTPUT "${path}" COMMAND gpuship --generate ${kind} > "${path}" DEPENDS gpuship)
  add_custom_target(gpuship_${kind} ALL DEPENDS "${path}")
  install(FILES "${path}" DESTINATION "${shared}/${folder}")
endfunction()
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/generated")
  gpuship_generate(man gpuship.1 man/man1)
  gpuship_generate(bash gpuship bash-completion/completions)
  gpuship_generate(zsh _gpuship zsh/site-functions)
  gpuship_generate(fish gpuship.fish fish/vendor_completions.d)
endif()

write_basic_package_version_file(gpuship-config-version.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES cmake/gpuship-config.cmake "${PROJECT_BINARY_DIR}/gpuship-config-version.cmake"
        DESTINATION "${shared}/cmake/gpuship")
install(FILES LICENSE docs/schema.json DESTINATION "${shared}/doc/gpuship")

# A static program holds its libraries, and so must carry their notices. scripts/wheel asks for
# them by their component.
set(component COMPONENT notices EXCLUDE_FROM_ALL)
if(GPUSHIP_STATIC AND SKBUILD)
  set(component "")
endif()
set(runtimes libc6-dev libgcc-s1)
if(WIN32)
  list(APPEND runtimes mingw-w64-common unicode-data)
endif()
foreach(package IN LISTS debian_packages runtimes)
  if(EXISTS "/usr/share/doc/${package}/copyright")
    file(REAL_PATH "/usr/share/doc/${package}/copyright" notice)
    install(FILES "${notice}" DESTINATION "${notices}" RENAME "${package}.txt" ${component})
  endif()
endforeach()
foreach(licence Apache-2.0 GPL-2 GPL-3 LGPL-2 LGPL-2.1 LGPL-3)
  install(FILES "/usr/share/common-licenses/${licence}" DESTINATION "${notices}" OPTIONAL
          ${component})
endforeach()
