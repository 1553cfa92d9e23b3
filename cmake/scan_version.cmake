# Run as a script. A cached listing holds what one version of the readers found, so its key has a hash
# of their source, and nobody has to remember to raise a number.
file(GLOB_RECURSE paths RELATIVE "${SOURCE}" "${SOURCE}/src/base/*" "${SOURCE}/src/model/*"
     "${SOURCE}/src/formats/*" "${SOURCE}/src/scan/*" "${SOURCE}/src/compat/*")
set(hashes "")
foreach(path IN LISTS paths)
  file(SHA256 "${SOURCE}/${path}" hash)
  string(APPEND hashes "${hash}")
endforeach()
string(SHA256 version "${hashes}")
file(WRITE "${OUTPUT}" "#include \"scan/cached_listing.h\"

std::string_view gpuship::scan::scan_version() {
  return \"${version}\";
}
")
