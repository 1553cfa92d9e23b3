// From the layers of a container image to the files that a container would see.
//
// A tar does not say that it is a layer, and the manifest that does may come last in the stream. So
// the scan reads each as an ordinary archive, and this runs afterwards: it replays the layers'
// names with their whiteouts, keeps what was found in the files that survive, and gives it their
// paths.
#include "scan/layers.h"

#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/archive/image_manifest.h"
#include "scan/file_tree.h"
#include "scan/image_demands.h"
#include "scan/image_system.h"
#include "scan/other_names.h"

namespace gpuship::scan {
namespace {

using Member = archive::Member;

class Flattener {
 public:
  // `root` ends in the separator that its members follow.
  Flattener(Contents& contents, std::string root) : contents_(contents), root_(std::move(root)) {}

  void run() {
    const std::vector<archive::ContainerImage> images = archive::read_image_manifests(
        [&](const std::string& path) -> std::optional<std::string_view> {
          const auto found = contents_.documents.find(root_ + rooted(path));
          if (found == contents_.documents.end()) return std::nullopt;
          if (const std::string fault = digest_fault(found->first, ""); !fault.empty())
            throw InputError("the image's {} {}", path, fault);
          return found->second;
        });
    if (images.empty()) return;
    Contents flat;
    for (const archive::ContainerImage& image : images) add_image(image, flat);
    // The order of the layers in an archive is chance, and must not show in a report.
    std::ranges::stable_sort(flat.binaries, {}, file_of);
    std::ranges::stable_sort(flat.remarks, {}, &Remark::path);
    std::ranges::stable_sort(flat.loadables, {}, &Loadable::path);
    std::ranges::stable_sort(flat.texts, {}, &TextFile::path);
    // Blobs that no manifest names are leftovers, and no part of any image.
    const auto in_a_layer = [&](const std::string& path) {
      const std::string layer(NestedPath(path).first_archive_below(root_));
      return !layer.empty() && (path.starts_with(root_ + "blobs/") || layers_.contains(layer));
    };
    std::erase_if(contents_.binaries,
                  [&](const Binary& binary) { return in_a_layer(binary.path); });
    std::erase_if(contents_.remarks, [&](const Remark& remark) { return in_a_layer(remark.path); });
    std::erase_if(contents_.loadables, [&](const Loadable& file) { return in_a_layer(file.path); });
    std::erase_if(contents_.texts, [&](const TextFile& text) { return in_a_layer(text.path); });
    std::erase_if(contents_.other_names,
                  [&](const OtherName& name) { return in_a_layer(name.path); });
    // An image inside another input is installed as the file that it is.
    const auto is_of_image = [&](const InstalledFile& file) {
      return file.path.starts_with(root_);
    };
    if (std::erase_if(contents_.files, is_of_image) == 0) flat.files.clear();
    contents_.add(std::move(flat));
  }

  std::string container() const { return root_.substr(0, root_.size() - 1); }

 private:
  // `docker save` stores a layer that recurs as a link to its first copy.
  std::string resolve(const std::string& layer) const {
    if (const auto outer = contents_.listings.find(container());
        outer != contents_.listings.end()) {
      for (const Member& member : outer->second) {
        if (member.link.empty() || rooted(member.name) != rooted(layer)) continue;
        return root_ + rooted(member.type == Member::Type::hard_link
                                  ? member.link
                                  : layer + "/../" + member.link);
      }
    }
    return root_ + rooted(layer);
  }

  // `diff_id` is the digest that the image's configuration gives, if any.
  std::string digest_fault(const std::string& path, std::string_view diff_id) const {
    const auto actual = contents_.digests.find(path);
    const bool found = actual != contents_.digests.end();
    std::string_view expected = archive::digest_in_name(path);
    // Elsewhere the name may be another kind of id, and only the plain tar's digest is certain.
    if (!path.starts_with(root_ + "blobs/") && !(found && path.ends_with(".tar.gz"))) {
      if (!found || !actual->second.of_plain_tar || !strip_prefix(diff_id, "sha256:")) return {};
      expected = diff_id;
    }
    if (expected.empty() || (found && actual->second.hex == expected)) return {};
    return "does not match its digest: corrupt, or changed after the image was made";
  }

  FileTree tree_of(const archive::ContainerImage& image, Contents& flat) {
    FileTree tree;
    for (std::size_t index = 0; index < image.layers.size(); ++index) {
      const std::string layer = resolve(image.layers[index]);
      const bool is_new = layers_.insert(layer).second;
      const auto listing = contents_.listings.find(layer);
      std::string fault = "is a layer of the image, but is missing or is no tar";
      if (listing != contents_.listings.end()) {
        tree.apply(listing->second);
        for (const Member& member : listing->second) sizes_[member.scanned_as] = member.size;
        fault = digest_fault(layer, index < image.diff_ids.size() ? image.diff_ids[index] : "");
      }
      if (is_new && !fault.empty() &&
          std::ranges::count(contents_.remarks, layer, &Remark::path) == 0)
        flat.remarks.push_back({Remark::Kind::unreadable, layer, fault});
    }
    return tree;
  }

  void add_image(const archive::ContainerImage& image, Contents& flat) {
    const std::string& label = image.label;
    const FileTree tree = tree_of(image, flat);
    const std::string root = NestedPath::of_member(
        label.empty() ? container() : NestedPath::of_member(container(), label), "");
    std::map<std::string_view, std::string> shown_as;
    for (const auto& [path, entry] : tree.entries()) {
      if (!entry.origin.empty()) shown_as.try_emplace(entry.origin, root + path);
    }
    // The file itself, or the package that it is in.
    const auto moved = [&](std::string& path) {
      for (const std::string_view level : NestedPath(path).levels()) {
        const auto found = shown_as.find(level);
        if (found == shown_as.end()) continue;
        path.replace(0, level.size(), found->second);
        return true;
      }
      return false;
    };
    for (const Binary& binary : contents_.binaries) {
      std::string path = binary.path;
      if (!moved(path)) continue;
      Binary& copy = flat.binaries.emplace_back(binary);
      copy.path = std::move(path);
      moved(copy.archive);
      if (!label.empty()) copy.platform = label;
    }
    for (Remark remark : contents_.remarks) {
      if (moved(remark.path)) flat.remarks.push_back(std::move(remark));
    }
    for (Loadable loadable : contents_.loadables) {
      if (moved(loadable.path)) flat.loadables.push_back(std::move(loadable));
    }
    for (TextFile text : contents_.texts) {
      if (moved(text.path)) flat.texts.push_back(std::move(text));
    }
    for (const auto& [origin, path] : shown_as) flat.files.push_back({path, sizes_[origin]});
    std::ranges::move(
        other_names_in(tree, root, [&](const std::string& origin) { return shown_as.at(origin); }),
        std::back_inserter(flat.other_names));
    flat.container_images.push_back(demands_of(image, tree, root, flat.loadables));
    flat.systems.push_back(system_of(image, tree, root, flat));
  }

  Contents& contents_;
  std::string root_;
  std::set<std::string> layers_;
  std::map<std::string_view, std::uint64_t> sizes_;
};

}  // namespace

void flatten_images(Contents& contents) {
  // In reverse order an image inside another comes before it.
  std::set<std::string, std::greater<>> roots;
  for (const auto& [path, text] : contents.documents) {
    const std::string_view name = base_name(path);
    if ((name == "manifest.json" || name == "oci-layout") && path != name)
      roots.insert(path.substr(0, path.size() - name.size()));
  }
  for (const std::string& root : roots) {
    Flattener flattener(contents, root);
    try {
      flattener.run();
    } catch (const InputError& error) {
      contents.remarks.push_back({Remark::Kind::unreadable, flattener.container(), error.what()});
    }
  }
}

}  // namespace gpuship::scan
