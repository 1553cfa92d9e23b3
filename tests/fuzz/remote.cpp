// The readers of what servers send, of files that name packages, and of the cache.
#include "commands/remote.h"
#include "base/text.h"
#include "formats/archive/registry_text.h"
#include "formats/codec/encode.h"
#include "formats/codec/stream.h"
#include "scan/cached_listing.h"
#include "scan/identify.h"
#include "targets.h"

namespace gpuship::fuzz {
namespace {

python::Platform usual_platform() {
  return {.cpu = "x86-64", .python = Version{3, 12}};
}

void use_page(const python::IndexPage& page) {
  for (const python::IndexFile& file : page.files) {
    const auto name = python::read_file_name(file.name);
    if (!name) continue;
    python::preference_of(*name, usual_platform());
    python::python_of(*name);
    python::admits_python(file.requires_python, {3, 12});
  }
}

void use_repodata(Bytes input, archive::Encoding encoding) {
  const archive::Repodata data = archive::read_repodata(input, encoding, "ops");
  const std::string kept = archive::write_repodata(data.records);
  require(archive::read_repodata(Bytes(kept), archive::Encoding::json, "ops").records.size() ==
              data.records.size(),
          "records read back from the cache");
  for (const archive::CondaRecord& record : data.records) {
    for (const std::string& each : record.depends)
      accepted([&] { archive::read_match_spec(each).matches(record); });
  }
}

void use_address(const std::string& text) {
  source::shown_address(text);
  accepted([&] {
    const source::Url url = source::parse_url(text);
    require(source::parse_url(replace_all(url.text, "@", "%40")).authorization.empty(),
            "a URL's text has no credentials");
  });
  accepted([&] { source::parse_url("https://index.invalid/simple/").resolve(text).is_private(); });
}

std::string unpacked_bytes(const Splice& packed) {
  Workspace workspace;
  const Buffer joined = packed.joined(workspace);
  return std::string(
      codec::decompress(codec::StreamFormat::zstd, joined.bytes(), kGiB).bytes().text());
}

}  // namespace

bool remote_text(Bytes input) {
  if (scan::identify(input, "") != scan::FileKind::other) return false;
  const std::string text(input.text());
  accepted([&] { use_page(python::read_html_page(text)); });
  accepted([&] { use_page(python::read_json_page(text)); });
  accepted([&] { use_repodata(input, archive::Encoding::json); });
  accepted([&] { use_repodata(input, archive::Encoding::msgpack); });
  accepted([&] { archive::read_manifest(text); });
  accepted([&] { python::read_requirements_file(text); });
  if (python::is_lock_file(text))
    accepted([&] { python::read_lock_file(text, usual_platform(), {}); });
  source::read_netrc(text);
  if (text.size() > kKiB) return true;
  archive::read_challenge(text);
  accepted([&] { archive::read_image_reference(text); });
  accepted([&] { read_package_name(text); });
  use_address(text);
  return true;
}

// What a scan finds must come back the same, and then the input itself is taken for a listing.
bool cached_listings(Bytes input) {
  Workspace workspace;
  const auto names = std::make_shared<NamePool>();
  const Buffer packed = codec::encode_zstd(input, 1, false, workspace);
  accepted([&] { scan::unpack_contents(packed.bytes(), *names); });
  accepted([&] { scan::unpack_inventory(packed.bytes(), names); });
  ThreadPool pool(1);
  Budget budget(kLimits, input.size());
  Progress progress;
  scan::Contents contents;
  if (!accepted([&] {
        contents = scan::descend(
            "input", scan::Origin::downloaded, Buffer(input),
            {.limits = kLimits, .wants = scan::shows_loadable_kernels, .read_symbols = true},
            *names, {pool, workspace, budget, progress});
      }))
    return true;
  const Splice first = scan::pack(contents);
  const scan::Contents again = scan::unpack_contents(first.joined(workspace).bytes(), *names);
  require(unpacked_bytes(scan::pack(again)) == unpacked_bytes(first),
          "a cached listing loses nothing");
  return true;
}

}  // namespace gpuship::fuzz
