#pragma once

#include <string>

#include "compat/catalog/catalog.h"

// Versions, platforms and libraries as people type them. All throw CommandError.
namespace gpuship::catalog {

DriverVersion parse_driver(const std::string& text, const Catalog& catalog);
// Each of `lists` is as in "535,570.86.15".
std::vector<DriverVersion> parse_drivers(const std::vector<std::string>& lists,
                                         const Catalog& catalog);

// "12.9", "12.9.86", "cu129". A bare major stands for its newest release.
Version parse_cuda(const std::string& text, const Catalog& catalog);

// A bare major stands for its newest release.
Version parse_rocm(const std::string& text);
std::string rocm_text(Version rocm);

// Each once, in the order typed; "all" is every one.
std::vector<const Platform*> parse_platforms(const std::vector<std::string>& lists,
                                             const Catalog& catalog);

const VendorLibrary& parse_library(std::string_view text, const Catalog& catalog);
// Null for an unknown name, rather than an error.
const VendorLibrary* find_library(std::string_view text, const Catalog& catalog);

}  // namespace gpuship::catalog
