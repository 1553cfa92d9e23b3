#include "commands/toolkit/unpack.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/tree.h"
#include "commands/toolkit/components.h"

namespace gpuship::toolkit {
namespace {

std::vector<std::string> names_in(const Package& package) {
  std::vector<std::string> names;
  package.for_each([&](const Member& member, const ByteSource& /*source*/) {
    if (member.type != Member::Type::folder) names.push_back(confined(member.name));
  });
  return names;
}

}  // namespace

Unpacker::Unpacker(std::string folder, const Recipe& recipe, const catalog::Platform& platform,
                   const Limits& limits, const catalog::Catalog& catalog)
    : folder_(std::move(folder)),
      recipe_(recipe),
      platform_(platform),
      limits_(limits),
      catalog_(catalog) {}

Layout Unpacker::layout_of(const Archive& archive, const Package& package) {
  const Version cuda = DottedVersion::parse(recipe_.cuda).value_or(DottedVersion()).series();
  Layout layout{platform_, cuda, package.packaging(), archive.component};
  if (package.packaging() == Packaging::deb) {
    const std::string cpu = package.architecture();
    if (platform_.windows || (cpu != "all" && (cpu == "arm64") != (platform_.host == "aarch64")))
      throw InputError("it is for Linux on {}, not for {}", cpu, platform_.name);
  } else if (package.packaging() == Packaging::installer) {
    if (!platform_.windows)
      throw InputError("it is a Windows installer, not for {}", platform_.name);
    std::vector<std::string> available;
    for (const std::string& name : names_in(package)) {
      if (contains(name, "/")) add_once(available, lower_case(name.substr(0, name.find('/'))));
    }
    Selection selection =
        select_components(recipe_.request.components, available, archive.path, catalog_);
    layout.from_installer = std::move(selection.names);
    std::ranges::move(selection.left_out, std::back_inserter(left_out_));
  } else if (archive.product != "cuda" && !contains(archive.path, "_cuda")) {
    // Finding out costs a second pass, so not for archives that are for one CUDA major anyway.
    layout.library_variant = library_variant_in(names_in(package), cuda);
  }
  return layout;
}

void Unpacker::add_link(const Member& member, const std::string& name, const std::string& place,
                        const Layout& layout) {
  const bool hard = member.type == Member::Type::hard_link;
  const bool absolute = member.link.starts_with('/');
  const std::string folder = hard || absolute ? "" : name.substr(0, name.rfind('/') + 1);
  const std::string aim = normal_path(folder + member.link.substr(absolute ? 1 : 0));
  const bool deb = layout.packaging == Packaging::deb;
  const bool leaves =
      !deb && (absolute || !(aim + "/").starts_with(name.substr(0, name.find('/') + 1)));
  if (leaves || aim.starts_with(".."))
    throw InputError("the link {} leads out of the toolkit's folder, to {}", name, member.link);
  const std::optional<std::string> target = layout.place_of(confined(aim));
  // A package's include and lib64 lead to what is now in their place.
  if (!target || *target == place) return;
  if (hard) {
    make_hard_link(folder_ + "/" + place, folder_ + "/" + *target);
  } else {
    links_[place] = *target;
  }
}

bool Unpacker::add(const Member& member, const ByteSource& source, const Layout& layout) {
  const std::string name = confined(member.name);
  const std::optional<std::string> place =
      member.type == Member::Type::folder ? std::nullopt : layout.place_of(name);
  if (!place) return false;
  links_.erase(*place);
  if (member.type == Member::Type::file) {
    write_stream(folder_ + "/" + *place, source, member.executable);
  } else if (member.link.empty()) {
    throw InputError("the member {} is a device or a pipe", name);
  } else {
    add_link(member, name, *place, layout);
  }
  return true;
}

void Unpacker::unpack(const Archive& archive, const std::string& file) {
  try {
    const Package package(file, limits_);
    const Layout layout = layout_of(archive, package);
    bool any = false;
    package.for_each([&](const Member& member, const ByteSource& source) {
      any = add(member, source, layout) || any;
    });
    // A meta-package has no files.
    if (!any && layout.packaging != Packaging::deb)
      throw InputError("it has nothing of a toolkit in it");
  } catch (const InputError& error) {
    throw CommandError("{}: {}", archive.path, error.what());
  } catch (const BudgetError& error) {
    throw CommandError("{}: {}", archive.path, error.what());
  }
}

void Unpacker::finish() {
  // nvcc links from lib64, and much else looks in lib.
  if (!platform_.windows && is_folder(folder_ + "/lib")) links_["lib64"] = "lib";
  for (const auto& [place, target] : links_) {
    // A link within a linked folder would stand elsewhere than its text assumes.
    for (std::size_t slash = place.find('/'); slash != std::string::npos;
         slash = place.find('/', slash + 1)) {
      if (links_.contains(place.substr(0, slash)))
        throw CommandError("the link {} lies behind another link", place);
    }
    const std::string path = folder_ + "/" + place;
    if (!is_folder(path)) make_link(path, relative_target(path, folder_ + "/" + target));
  }
}

}  // namespace gpuship::toolkit
