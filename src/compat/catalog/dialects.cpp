#include "compat/catalog/dialects.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::catalog {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

[[noreturn]] void refuse(std::string_view item, std::string_view example) {
  throw InputError("\"{}\" is no target; write them as in {}", item, example);
}

void refuse_local(std::string_view item) {
  for (const char* word : {"native", "auto", "common", "current", "off"}) {
    if (lower_case(item) == word)
      throw InputError("what \"{}\" builds depends on the machine or the version; list the targets",
                       item);
  }
}

// "90", "90a", "100f".
std::optional<Target> undotted(std::string_view text) {
  Target target;
  if (strip_suffix(text, "a")) {
    target.variant = Variant::specific;
  } else if (strip_suffix(text, "f")) {
    target.variant = Variant::family;
  }
  const auto number = parse_number(text);
  if (!number || text.size() < 2 || text.size() > 3 || text.front() == '0') return std::nullopt;
  target.sm = static_cast<unsigned>(*number);
  return target;
}

// "9.0", "9.0a".
std::optional<Target> dotted(std::string_view text) {
  const std::size_t dot = text.find('.');
  if (dot == std::string_view::npos || dot == 0 || dot + 1 == text.size() ||
      !is_digit(text[dot + 1]) || (dot + 2 < text.size() && is_digit(text[dot + 2])))
    return std::nullopt;
  return undotted(std::string(text.substr(0, dot)).append(text.substr(dot + 1)));
}

// "sm_90", "compute_90a", "lto_80".
std::optional<Claim> prefixed(std::string_view text) {
  for (const auto& [prefix, kind] : {std::pair("sm_", ImageKind::cubin),
                                     {"compute_", ImageKind::ptx},
                                     {"lto_", ImageKind::lto}}) {
    if (!strip_prefix(text, prefix)) continue;
    if (const auto target = undotted(text)) return Claim{kind, *target};
    break;
  }
  return std::nullopt;
}

// Whether nvcc makes that code from the virtual architecture.
bool can_make(const Target& arch, const Claim& code) {
  if (code.kind == ImageKind::ptx || arch.variant == Variant::specific) return code.target == arch;
  return code.target.sm >= arch.sm &&
         (arch.variant == Variant::plain || code.target.sm / 10 == arch.sm / 10);
}

std::optional<Claim> amd_target(std::string_view text) {
  const auto target = parse_target_id(text);
  if (!target || (!text.starts_with("gfx") && text != "amdgcnspirv")) return std::nullopt;
  return Claim{text == "amdgcnspirv" ? ImageKind::spirv : ImageKind::amdgpu, *target};
}

// What PyTorch's names stand for in an extension, and in a build of PyTorch itself.
std::optional<std::string_view> named_targets(std::string_view name, bool extension) {
  struct Row {
    std::string_view name, extension, build;
  };
  constexpr std::array<Row, 15> kNames = {{{"Kepler", "3.5+PTX", "3.5"},
                                           {"Kepler+Tesla", "3.7", "3.7"},
                                           {"Maxwell", "5.0 5.2+PTX", "5.0 5.2"},
                                           {"Maxwell+Tegra", "5.3", "5.3"},
                                           {"Pascal", "6.0 6.1+PTX", "6.0 6.1"},
                                           {"Volta", "7.0+PTX", "7.0"},
                                           {"Volta+Tegra", "7.2", "7.2"},
                                           {"Turing", "7.5+PTX", "7.5"},
                                           {"Ampere", "8.0 8.6+PTX", "8.0 8.6"},
                                           {"Ampere+Tegra", "8.7", "8.7"},
                                           {"Ada", "8.9+PTX", "8.9"},
                                           {"Hopper", "9.0+PTX", "9.0"},
                                           {"Blackwell", "10.0 10.3 12.0 12.1+PTX", "10.0 12.0"},
                                           {"Blackwell+Tegra", "11.0", "10.1"},
                                           {"Rubin", "10.7+PTX", ""}}};
  const auto* row = std::ranges::find(kNames, name, &Row::name);
  if (row == kNames.end() || (!extension && row->build.empty())) return std::nullopt;
  return extension ? row->extension : row->build;
}

class Reader {
 public:
  explicit Reader(Dialect dialect) : dialect_(dialect) {}

  void read_torch(std::string_view text, bool with_ptx = false) {
    const bool extension = dialect_ == Dialect::torch;
    for (const std::string_view item : split(text, " \t\r\n;")) {
      refuse_local(item);
      std::string_view rest = item;
      const bool ptx = strip_suffix(rest, "+PTX");
      if (const auto targets = named_targets(extension ? item : rest, extension)) {
        read_torch(*targets, ptx && !extension);
        continue;
      }
      // "8.6(8.0)" is sm_86 made from compute_80.
      const std::size_t open = rest.find('(');
      const bool based = !extension && open != std::string_view::npos && strip_suffix(rest, ")");
      const auto target = dotted(based ? rest.substr(0, open) : rest);
      const auto base = based ? dotted(rest.substr(open + 1)) : target;
      if (!target || !base) refuse(item, "8.0;9.0+PTX");
      add(ImageKind::cubin, *target);
      if ((ptx || with_ptx) && dialect_ != Dialect::vllm) add(ImageKind::ptx, *base);
    }
  }

  void read_cmake(std::string_view text) {
    if (read_keyword(text)) return;
    for (const std::string_view item : split(text, ";")) {
      refuse_local(item);
      std::string_view rest = trim(item);
      const bool real = strip_suffix(rest, "-real");
      const bool only_ptx = !real && strip_suffix(rest, "-virtual");
      const auto target = undotted(rest);
      if (!target) refuse(item, "80-real;90");
      if (!only_ptx) add(ImageKind::cubin, *target);
      if (!real) add(ImageKind::ptx, *target);
    }
  }

  void read_cupy(std::string_view text) {
    for (const std::string_view item : split(text, ";")) {
      refuse_local(item);
      read_gencode(trim(item));
    }
  }

  // Other flags are passed over, so that a whole command line can be pasted.
  void read_nvcc(std::string_view text) {
    std::vector<std::string_view> archs;
    std::vector<std::string_view> codes;
    const std::vector<std::string_view> words = split(text, kSpaces);
    for (std::size_t index = 0; index < words.size(); ++index) {
      const std::string_view flag = words[index].substr(0, words[index].find('='));
      const auto value = [&] {
        if (flag.size() < words[index].size()) return words[index].substr(flag.size() + 1);
        return index + 1 < words.size() ? words[++index] : std::string_view("?");
      };
      if (flag == "-gencode" || flag == "--generate-code") read_gencode(value());
      if (flag == "-arch" || flag == "--gpu-architecture") archs.push_back(value());
      if (flag == "-code" || flag == "--gpu-code") codes.push_back(value());
      // What follows is another program's flag.
      if (flag == "-Xptxas" || flag == "-Xnvlink" || flag == "-Xcompiler" || flag == "-Xlinker")
        value();
      if (flag == "-optf" || flag == "--options-file")
        throw InputError("{} may name more targets; give its flags instead", value());
    }
    if (archs.empty() && !codes.empty()) throw InputError("-code needs an -arch");
    if (archs.empty()) return;
    if (codes.empty()) read_arch(archs.back());
    for (const std::string_view code : codes)
      read_gencode(fmt::format("arch={},code={}", archs.back(), code));
    archs.pop_back();
    for (const std::string_view arch : archs) {
      if (const auto claim = prefixed(arch)) overridden_.insert(*claim);
    }
  }

  void read_jax(std::string_view text) {
    const std::vector<std::string_view> items = split(text, ",");
    const bool all_dotted =
        std::ranges::all_of(items, [](std::string_view item) { return dotted(item).has_value(); });
    for (const std::string_view item : items) {
      std::optional<Claim> claim = prefixed(item);
      // The build rules sort the list as text, so 9.0 comes after 12.0.
      if (const auto target = dotted(item))
        claim = {!all_dotted || item == std::ranges::max(items) ? ImageKind::ptx : ImageKind::cubin,
                 *target};
      if (!claim || claim->kind == ImageKind::lto || claim->target.variant == Variant::family)
        refuse(item, "sm_80,compute_90");
      add(ImageKind::cubin, claim->target);
      claims_.insert(*claim);
    }
  }

  void read_plain(std::string_view text) {
    const bool hip = dialect_ == Dialect::hip;
    for (std::string_view item : split(text, " \t\r\n;,[]")) {
      refuse_local(item);
      if (!strip_prefix(item, "--offload-arch=")) strip_prefix(item, "--amdgpu-target=");
      std::optional<Claim> claim = amd_target(item);
      if (!claim && !hip) claim = prefixed(item);
      if (!claim) refuse(item, hip ? "gfx90a;gfx942" : "sm_80 sm_90 compute_90");
      claims_.insert(*claim);
    }
  }

  ArchList finish() const {
    if (claims_.empty() && keyword_ == ArchList::Keyword::none)
      throw InputError("it names no target");
    return {dialect_,
            {claims_.begin(), claims_.end()},
            keyword_,
            compilations_,
            {overridden_.begin(), overridden_.end()}};
  }

 private:
  void add(ImageKind kind, const Target& target) { claims_.insert({kind, target}); }

  bool read_keyword(std::string_view text) {
    if (text == "all") keyword_ = ArchList::Keyword::all;
    if (text == "all-major") keyword_ = ArchList::Keyword::all_major;
    return text == "all" || text == "all-major";
  }

  void read_arch(std::string_view arch) {
    refuse_local(arch);
    if (read_keyword(arch)) return;
    const std::optional<Claim> claim = prefixed(arch);
    if (!claim) refuse(arch, "-arch=sm_90");
    claims_.insert(*claim);
    if (claim->kind == ImageKind::lto) return;
    add(ImageKind::ptx, claim->target);
    add(ImageKind::ptx, {claim->target.sm});
  }

  void read_gencode(std::string_view item) {
    constexpr std::string_view kExample = "arch=compute_80,code=sm_80";
    std::vector<std::string_view> words = split(item, "=,[]");
    if (words.size() < 4) refuse(item, kExample);
    if (words.front() == "code") std::ranges::rotate(words, words.end() - 2);
    const auto arch = prefixed(words[1]);
    if (!arch || arch->kind == ImageKind::cubin || words[0] != "arch" || words[2] != "code")
      refuse(item, kExample);
    for (std::size_t index = 3; index < words.size(); ++index) {
      std::optional<Claim> claim = prefixed(words[index]);
      if (!claim || !can_make(arch->target, *claim)) refuse(item, kExample);
      if (arch->target.variant == Variant::family && claim->target.variant == Variant::plain)
        claim->target.variant = Variant::family;
      claims_.insert(*claim);
      if (claim->kind != ImageKind::ptx) compilations_.push_back({arch->target.sm, claim->target});
    }
  }

  Dialect dialect_;
  std::set<Claim> claims_;
  std::vector<Compilation> compilations_;
  std::set<Claim> overridden_;
  ArchList::Keyword keyword_ = ArchList::Keyword::none;
};

}  // namespace

ArchList read_dialect(Dialect dialect, std::string_view text) {
  Reader reader(dialect);
  switch (dialect) {
    case Dialect::cmake:
      reader.read_cmake(text);
      break;
    case Dialect::nvcc:
      reader.read_nvcc(text);
      break;
    case Dialect::cupy:
      reader.read_cupy(text);
      break;
    case Dialect::jax:
      reader.read_jax(text);
      break;
    case Dialect::hip:
    case Dialect::targets:
      reader.read_plain(text);
      break;
    default:
      reader.read_torch(text);
  }
  return reader.finish();
}

}  // namespace gpuship::catalog
