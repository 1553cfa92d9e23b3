#include "commands/abi/library.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/nested_path.h"
#include "base/new_file.h"
#include "base/process.h"
#include "base/text.h"
#include "commands/abi/dwarf.h"
#include "formats/object/demangle.h"
#include "formats/object/elf.h"
#include "source/source.h"

namespace gpuship::abi {
namespace {

// A symbol goes into generated source as an assembler name.
bool is_plain_symbol(std::string_view symbol) {
  return !symbol.empty() &&
         std::ranges::all_of(symbol, [](char c) { return is_alphanumeric(c) || c == '_'; });
}

std::vector<std::string> offered_functions(const object::ElfFile& elf, bool shared) {
  std::vector<std::string> functions;
  const object::ElfSection* table = elf.find_type(shared ? SHT_DYNSYM : SHT_SYMTAB);
  if (table == nullptr) return functions;
  for (const object::ElfSymbol& symbol : elf.symbols(*table)) {
    if (symbol.defined() && ELF64_ST_TYPE(symbol.entry.st_info) == STT_FUNC &&
        ELF64_ST_BIND(symbol.entry.st_info) != STB_LOCAL && is_plain_symbol(symbol.name))
      functions.emplace_back(symbol.name);
  }
  return functions;
}

bool has_section(const object::Program& program, std::string_view pattern) {
  return std::ranges::any_of(program.sections, [&](const object::Program::Section& section) {
    return matches_glob(pattern, section.name) && !section.content.empty();
  });
}

// The path itself, or that of the static archive whose member it names.
std::string file_on_disk(const std::string& path) {
  if (is_file(path)) return path;
  const std::string outer(NestedPath(path).archive());
  return is_file(outer) && source::read_file(outer).bytes().starts_with("!<") ? outer : "";
}

std::vector<std::string> split_parameters(std::string_view list) {
  std::vector<std::string> parameters;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == '(' || list[at] == '<') ++depth;
    if (list[at] == ')' || list[at] == '>') --depth;
    if (list[at] != ',' || depth != 0) continue;
    parameters.emplace_back(trim(list.substr(start, at - start)));
    start = at + 1;
  }
  if (!list.empty()) parameters.emplace_back(trim(list.substr(start)));
  return parameters;
}

// Nothing for a method that is marked as one, or that takes a function: neither can be called.
std::optional<Function> describe(const std::string& symbol, const Member& member) {
  if (!symbol.starts_with("_Z")) return Function{&member, symbol, symbol};
  const std::string text = replace_all(object::demangle(symbol), "[abi:cxx11]", "");
  const std::size_t open = text.rfind('(');
  if (open == std::string::npos || text.find(')', open) != text.size() - 1 ||
      std::ranges::count(text, '(') != 1)
    return std::nullopt;
  return Function{
      &member, symbol, text.substr(0, open),
      split_parameters(std::string_view(text).substr(open + 1, text.size() - open - 2))};
}

}  // namespace

scan::Options Collector::scan_options(const Limits& limits) {
  return {.limits = limits,
          .on_host_file = [this](const std::string& path, const object::Program& program) {
            add(path, program);
          }};
}

void Collector::add(const std::string& path, const object::Program& program) {
  using Kind = object::Program::Kind;
  Member member{.path = path,
                .file = file_on_disk(path),
                .shared = program.kind == Kind::library,
                .windows = program.windows,
                .cpu = program.cpu};
  if (!program.windows) {
    member.callable =
        !member.file.empty() && program.cpu == own_cpu() && program.kind != Kind::executable;
    member.functions = offered_functions(object::ElfFile(program.file), member.shared);
    member.only_lto = member.functions.empty() && has_section(program, ".gnu.lto_*");
  }
  const bool has_dwarf = !program.windows && has_section(program, ".*debug_info");
  const bool copied = has_dwarf && member.file != path;
  const std::string readable = copied ? scratch_.new_name(".o") : path;
  if (copied) write_file(readable, program.file);
  // elfutils is not built for use from several threads.
  const std::scoped_lock lock(mutex_);
  if (has_dwarf) member.enums = read_enums(readable);
  if (copied) remove_file(readable);
  // An archive may have two members of one name.
  members_.emplace(path + '\0' + join(member.functions, " "), std::move(member));
}

std::vector<Member> Collector::take() {
  std::vector<Member> members;
  members.reserve(members_.size());
  for (auto& [key, member] : members_) members.push_back(std::move(member));
  return members;
}

void FunctionList::add(const Member& member, const std::string& symbol) {
  if (!seen_.emplace(member.file, symbol).second) return;
  if (auto function = describe(symbol, member)) functions_.push_back(std::move(*function));
}

std::vector<Function> functions_with(std::string_view part, const std::vector<Member>& members) {
  FunctionList list;
  for (const Member& member : members) {
    for (const std::string& symbol : member.functions) {
      if (contains(symbol, part)) list.add(member, symbol);
    }
  }
  return list.take();
}

}  // namespace gpuship::abi
