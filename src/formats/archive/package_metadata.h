#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "model/package.h"

// What packages and installers record of a distribution. These throw InputError.
namespace gpuship::archive {

// By the name of a wheel, a conda package or a Debian package.
std::optional<Package> package_named(std::string_view file_name);

// Fills in what a Python distribution's METADATA says.
void read_python_metadata(Bytes file, Package& package);

// From the tags in its WHEEL.
std::vector<std::string> read_wheel_platforms(Bytes file);

// From a file in conda-meta. Its `files` are relative to the environment.
Package read_conda_record(Bytes file);

// The version of each package in dpkg's status file.
std::map<std::string, std::string> read_dpkg_status(Bytes file);

}  // namespace gpuship::archive
