#include "scan/install.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "formats/archive/wheel_record.h"

namespace gpuship::scan {
namespace {

void for_each_path(Contents& contents, const std::function<void(std::string&)>& change) {
  for (Binary& binary : contents.binaries) {
    change(binary.path);
    change(binary.archive);
  }
  for (Remark& remark : contents.remarks) change(remark.path);
  for (Loadable& file : contents.loadables) change(file.path);
  for (InstalledFile& file : contents.files) change(file.path);
  for (TextFile& text : contents.texts) change(text.path);
  for (OtherName& name : contents.other_names) {
    change(name.path);
    change(name.first);
  }
  for (ImageDemands& image : contents.container_images) change(image.root);
  for (System& system : contents.systems) change(system.root);
  for (auto& [old_path, members] : std::exchange(contents.listings, {})) {
    std::string path = old_path;
    change(path);
    for (archive::Member& member : members) change(member.scanned_as);
    contents.listings[path] = std::move(members);
  }
}

// A wheel's NAME.data folder has what goes elsewhere than beside its packages.
std::string installed_path(std::string_view member, const Scheme& scheme) {
  static const RE2 in_data(R"([^/]+\.data/(\w+)/(.*))");
  std::string kind;
  std::string rest;
  if (!contains(member, ".data/") || !RE2::FullMatch(member, in_data, &kind, &rest))
    return scheme.site + std::string(member);
  if (kind == "purelib" || kind == "platlib") return scheme.site + rest;
  if (kind == "data") return scheme.prefix + rest;
  return scheme.prefix + (kind == "scripts" ? "bin/" : "include/") + rest;
}

void install_wheel(Contents& part, const std::string& root, const Scheme& scheme) {
  for_each_path(part, [&](std::string& path) {
    if (path.starts_with(root))
      path = installed_path(std::string_view(path).substr(root.size()), scheme);
  });
  std::string up;
  if (scheme.site.starts_with(scheme.prefix)) {
    for (const char c : scheme.site.substr(scheme.prefix.size())) up += c == '/' ? "../" : "";
  } else {
    up = scheme.prefix.substr(scheme.site.size());
  }
  for (TextFile& text : part.texts) {
    if (!archive::is_record(text.path) || !contains(text.read().bytes().text(), ".data/")) continue;
    const Buffer old = text.read();
    std::string record;
    for (const std::string_view line : split(old.bytes().text(), "\n"))
      record += installed_path(line, {up, ""}) + "\n";
    text.kept = Buffer::holding(std::move(record));
  }
}

void install_conda_package(Contents& part, const source::Release& release, const std::string& root,
                           const Scheme& scheme) {
  move_paths(part, root, scheme.prefix);
  nlohmann::json record = {
      {"name", release.name}, {"version", release.version}, {"depends", release.depends}};
  for (const InstalledFile& file : part.files) {
    if (file.path.starts_with(scheme.prefix))
      record["files"].push_back(file.path.substr(scheme.prefix.size()));
  }
  part.texts.push_back(
      {fmt::format("{}conda-meta/{}.json", scheme.prefix, release.name),
       Buffer::holding(record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))});
}

}  // namespace

void move_paths(Contents& contents, const std::string& from, const std::string& to) {
  for_each_path(contents, [&](std::string& path) {
    if (path.starts_with(from)) path.replace(0, from.size(), to);
  });
}

Contents install(std::vector<Contents> parts, const std::vector<source::Release>& releases,
                 const Scheme& scheme) {
  std::set<std::string, std::less<>> taken;
  const auto is_replaced = [&](const auto& each) {
    return std::ranges::any_of(NestedPath(each.path).levels(),
                               [&](std::string_view level) { return taken.contains(level); });
  };
  for (std::size_t index = parts.size(); index-- > 0;) {
    Contents& part = parts[index];
    const std::string root = NestedPath::of_member(releases[index].file.name, "");
    if (releases[index].kind == Package::Kind::conda) {
      install_conda_package(part, releases[index], root, scheme);
    } else {
      install_wheel(part, root, scheme);
    }
    std::erase_if(part.binaries, is_replaced);
    std::erase_if(part.remarks, is_replaced);
    std::erase_if(part.loadables, is_replaced);
    std::erase_if(part.texts, is_replaced);
    std::erase_if(part.other_names, is_replaced);
    std::erase_if(part.files, is_replaced);
    for (const InstalledFile& file : part.files) taken.insert(file.path);
  }
  Contents all;
  for (Contents& part : parts) all.add(std::move(part));
  return all;
}

}  // namespace gpuship::scan
