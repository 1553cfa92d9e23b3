#include "commands/abi/header.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "commands/abi/dwarf.h"
#include "source/source.h"

namespace gpuship::abi {
namespace {

// Valid in C and C++, and it gives the compiler a reason to write DWARF.
constexpr const char* kUnit = "int gpuship_unit = 1;\n";

void refuse_unusable(const std::string& path) {
  if (!is_file(path))
    throw CommandError("--header {}: {}", path, exists(path) ? "not a file" : "no such file");
  const Buffer file = source::read_file(path);
  if (contains(file.bytes().first(2).text(), '\0' + std::string()) ||
      file.bytes().starts_with("\xFF\xFE") || file.bytes().starts_with("\xFE\xFF"))
    throw CommandError("--header {} is UTF-16, which compilers do not read; save it as UTF-8",
                       path);
}

[[noreturn]] void fail(const Header& header, const Compiler& compiler, const ChildResult& result) {
  throw CommandError("{} does not compile with {}: {}. Give your build's -I and -D flags after --",
                     in_words(header.paths), compiler.name(), first_error(result));
}

// An installed library's headers count as the system's, but are what the user asks about.
bool is_beside(const std::string& file, const std::string& header) {
  const std::string path = real_path(header);
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  return file == path || (file.starts_with(folder) && !exists(folder + "stdio.h"));
}

std::vector<const Enum*> own_enums(const Header& header) {
  std::set<std::string> system;
  for (const std::string& file : header.source.system_files) system.insert(real_path(file));
  std::vector<const Enum*> own;
  for (const Enum& type : header.enums) {
    const std::string file = real_path(type.file);
    const bool beside = std::ranges::any_of(
        header.paths, [&](const std::string& path) { return is_beside(file, path); });
    if (!type.name().starts_with("std::") && (beside || !system.contains(file)))
      own.push_back(&type);
  }
  std::ranges::stable_sort(own, {},
                           [](const Enum* type) { return std::tie(type->file, type->line); });
  return own;
}

[[noreturn]] void refuse_unknown(const std::string& typed, const Header& header) {
  Words known;
  for (const Enum* type : own_enums(header)) {
    for (const std::string& name : type->names)
      add_once(known, contains(typed, "::") ? name : last_name(name));
  }
  constexpr std::size_t kMostLines = 6;
  std::string hint = known.empty() ? "it has none" : "it has " + in_words(known, kMostLines);
  if (const auto close = nearest(typed, known)) hint = fmt::format("did you mean {}?", *close);
  throw CommandError("with these flags {} defines no enum \"{}\"; {}", in_words(header.paths),
                     typed, hint);
}

}  // namespace

std::vector<const Enum*> Header::choose(const Words& names) const {
  if (names.empty()) return own_enums(*this);
  std::vector<const Enum*> chosen;
  for (const std::string& list : names) {
    if (split(list, ",; \t").empty()) throw CommandError("--enum is empty");
    for (const std::string_view typed : split(list, ",; \t")) {
      const auto called = [&](const Enum& type) { return is_called(type, typed); };
      if (std::ranges::none_of(enums, called)) refuse_unknown(std::string(typed), *this);
      for (const Enum& type : enums) {
        if (called(type) && std::ranges::count(chosen, &type) == 0) chosen.push_back(&type);
      }
    }
  }
  return chosen;
}

std::vector<Declaration> Header::functions_of(const Enum& type) const {
  std::set<std::size_t> places;
  for (const std::string& name : type.names) {
    const auto with_word = functions_by_word.find(last_name(name));
    if (with_word != functions_by_word.end())
      places.insert(with_word->second.begin(), with_word->second.end());
  }
  std::vector<Declaration> found;
  for (const std::size_t place : places) {
    const Declaration& function = source.functions[place];
    const auto has = [&](std::string_view word) {
      return std::ranges::count(function.first, word) > 0;
    };
    if (!has("*") && !has("<") && !has("[")) found.push_back(function);
  }
  return found;
}

Header read_header(const Words& paths, const Compiler& compiler) {
  Header header{.paths = paths};
  for (const std::string& path : paths) {
    refuse_unusable(path);
    header.include_flags.insert(header.include_flags.end(), {"-include", real_path(path)});
  }
  const std::string object = compiler.scratch().new_name(".o");
  Words flags = header.include_flags;
  flags.insert(flags.end(), {"-g2", "-O0", "-fno-eliminate-unused-debug-types", "-fno-lto",
                             "-gno-split-dwarf", "-fno-debug-types-section", "-c", "-o", object});
  const ChildResult compiled = compiler.run(kUnit, flags);
  if (!compiled.succeeded()) fail(header, compiler, compiled);
  try {
    header.enums = read_enums(object);
  } catch (const InputError& error) {
    throw CommandError("the object that {} made of the header: {}", compiler.name(), error.what());
  }

  flags = header.include_flags;
  flags.emplace_back("-E");
  const ChildResult preprocessed = compiler.run(kUnit, flags);
  if (!preprocessed.succeeded()) fail(header, compiler, preprocessed);
  header.source = read_preprocessed(preprocessed.output);
  for (std::size_t place = 0; place < header.source.functions.size(); ++place) {
    for (const std::string& word : header.source.functions[place].first)
      header.functions_by_word[word].push_back(place);
  }
  return header;
}

}  // namespace gpuship::abi
