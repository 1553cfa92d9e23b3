#include "formats/python/index_page.h"

#include <re2/re2.h>

#include <map>

#include "base/json_text.h"
#include "base/text.h"
#include "formats/codec/digest.h"

namespace gpuship::python {
namespace {

using PageJson = nlohmann::json;
using Attributes = std::map<std::string, std::string, std::less<>>;

void refuse_newer_api(std::string_view version) {
  if (parse_number(version.substr(0, version.find('.'))) > 1)
    throw InputError("it has version {} of the index API, and gpuship knows 1", version);
}

// "sha256=HEX", among others that & divides.
std::string digest_in(std::string_view text) {
  for (const std::string_view part : split(text, "&")) {
    const std::size_t equals = part.find('=');
    if (equals == std::string_view::npos) continue;
    std::string digest = codec::digest_named(part.substr(0, equals), part.substr(equals + 1));
    if (!digest.empty()) return digest;
    if (part.starts_with("sha256=")) throw InputError("\"{}\" is no SHA-256", part);
  }
  return {};
}

std::string strongest_of(const PageJson& hashes) {
  for (const std::string name : {"sha256", "sha512", "sha384", "sha224", "sha1", "md5"}) {
    if (hashes.contains(name)) return digest_in(name + "=" + hashes.at(name).get<std::string>());
  }
  return {};
}

IndexFile read_json_file(const PageJson& entry) {
  const auto member = [&](const char* key) { return entry.value(key, PageJson()); };
  IndexFile file = file_at(entry.at("url").get<std::string>());
  file.name = entry.at("filename").get<std::string>();
  if (const std::string digest = strongest_of(member("hashes")); !digest.empty())
    file.digest = digest;
  if (member("size").is_number_unsigned()) file.bytes = member("size").get<std::uint64_t>();
  if (member("requires-python").is_string()) file.requires_python = member("requires-python");
  if (member("yanked").is_string()) file.yanked = member("yanked").get<std::string>();
  if (member("yanked") == true) file.yanked = "";
  for (const PageJson& metadata : {member("dist-info-metadata"), member("core-metadata")}) {
    if (metadata.is_object() || metadata == true) file.metadata_digest = strongest_of(metadata);
  }
  return file;
}

// Only those that stand for ASCII, as all in a link or a specifier do.
std::string without_entities(std::string_view text) {
  static const RE2 entity(R"(&(?:(amp|lt|gt|quot|apos)|#(\d{1,3})|#[xX]([[:xdigit:]]{1,2}));)");
  static const std::map<std::string, char> named = {
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  std::string plain;
  for (re2::StringPiece rest(text); !rest.empty();) {
    std::string name;
    std::string decimal;
    std::string hex;
    if (rest[0] != '&' || !RE2::Consume(&rest, entity, &name, &decimal, &hex)) {
      plain += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    const std::uint64_t code =
        (hex.empty() ? parse_number(decimal) : parse_number(hex, 16)).value_or(0);
    plain += name.empty() ? static_cast<char>(code) : named.at(name);
  }
  return plain;
}

// Takes them off `rest`, up to the end of the tag.
Attributes take_attributes(std::string_view& rest) {
  const auto take_until = [&](std::string_view ends) {
    const std::string_view word = rest.substr(0, rest.find_first_of(ends));
    rest.remove_prefix(word.size());
    return word;
  };
  const auto skip_spaces = [&] {
    while (!rest.empty() && is_space(rest.front())) rest.remove_prefix(1);
  };
  Attributes attributes;
  for (skip_spaces(); !rest.empty() && rest.front() != '>'; skip_spaces()) {
    const std::string name = lower_case(take_until(" \t\r\n\f\v=>"));
    std::string_view value;
    skip_spaces();
    if (strip_prefix(rest, "=")) {
      skip_spaces();
      const std::string quote(rest.starts_with('"') || rest.starts_with('\'') ? rest.substr(0, 1)
                                                                              : "");
      strip_prefix(rest, quote);
      value = take_until(quote.empty() ? " \t\r\n>" : quote);
      strip_prefix(rest, quote);
    }
    attributes.try_emplace(name, without_entities(value));
  }
  return attributes;
}

IndexFile read_anchor(Attributes& attributes) {
  IndexFile file = file_at(trim(attributes["href"]));
  file.requires_python = attributes["data-requires-python"];
  if (attributes.contains("data-yanked")) file.yanked = attributes["data-yanked"];
  for (const char* key : {"data-dist-info-metadata", "data-core-metadata"}) {
    if (attributes.contains(key)) file.metadata_digest = digest_in(attributes[key]);
  }
  return file;
}

}  // namespace

IndexFile file_at(std::string_view link) {
  // A password with a bare # or ? must stay whole, to be refused and masked as one.
  static const RE2 with_password(R"(\w+://[^/:@\[]*:\d*[^\d/?#].*@.*)");
  const std::size_t start = RE2::FullMatch(link, with_password) ? link.rfind('@') : 0;
  const std::size_t fragment = std::min(link.find('#', start), link.size());
  const std::string path = percent_decoded(link.substr(0, link.find_first_of("?#", start)));
  return {path.substr(path.rfind('/') + 1), std::string(link.substr(0, fragment)),
          digest_in(link.substr(std::min(fragment + 1, link.size())))};
}

IndexPage read_json_page(std::string_view text) {
  const PageJson root = parse_json(text);
  try {
    refuse_newer_api(root.value("meta", PageJson::object()).value("api-version", "1.0"));
    IndexPage page;
    for (const PageJson& entry : root.at("files")) page.files.push_back(read_json_file(entry));
    return page;
  } catch (const PageJson::exception& error) {
    throw InputError("it is no page of a package index: {}", cause_of(error));
  }
}

IndexPage read_html_page(std::string_view text) {
  IndexPage page;
  for (std::size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<')) {
    text.remove_prefix(at + 1);
    if (text.starts_with("!--")) {
      text.remove_prefix(std::min(find_text(text, "-->"), text.size()));
      continue;
    }
    const std::string tag = lower_case(text.substr(0, text.find_first_of(" \t\r\n<>")));
    if (tag != "a" && tag != "base" && tag != "meta") continue;
    text.remove_prefix(tag.size());
    Attributes attributes = take_attributes(text);
    if (tag == "meta" && attributes["name"] == "pypi:repository-version")
      refuse_newer_api(attributes["content"]);
    if (tag == "base" && page.base.empty()) page.base = attributes["href"];
    if (tag == "a" && attributes.contains("href")) page.files.push_back(read_anchor(attributes));
  }
  return page;
}

std::string write_json_page(const std::vector<IndexFile>& files) {
  PageJson entries = PageJson::array();
  for (const IndexFile& file : files) {
    PageJson& entry = entries.emplace_back();
    entry["filename"] = file.name;
    entry["url"] = file.link + "#" + replace_all(file.digest, ":", "=");
    entry["requires-python"] = file.requires_python;
    if (file.bytes) entry["size"] = *file.bytes;
    if (file.yanked) entry["yanked"] = *file.yanked;
  }
  return PageJson{{"files", entries}}.dump(-1, ' ', false, PageJson::error_handler_t::replace);
}

}  // namespace gpuship::python
