// Predicting nvlink's answer without running it.
//
// nvlink takes at most one image of each input, and passes in silence over an archive member that
// has none for the target. The failure then shows as an undefined symbol, far from its cause. And a
// symbol counts only if live code reaches it. So an attempt chooses images as that release of
// nvlink does, walks the call graph from the kernels, and keeps for each fault the way that led to
// it.
#include "compat/nvlink/attempt.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "compat/catalog/arch_list.h"
#include "compat/nvidia.h"

namespace gpuship::nvlink {
namespace {

using nvidia::Symbol;
using Kind = Fault::Kind;
using Weight = Fault::Weight;

// A symbol of an image that was taken.
struct Node {
  const Unit* unit = nullptr;
  const Image* image = nullptr;
  const Symbol* symbol = nullptr;

  const std::vector<Symbol>& siblings() const { return unit->symbols_of(*image)->all; }
};

bool is_function(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kernel || symbol.kind == Symbol::Kind::function;
}

bool is_newer(const Image& image, Version nvlink, const catalog::Catalog& catalog) {
  if (!image.ptx_isa) return compat::toolkit_of(image, catalog) > nvlink;
  const catalog::Release* release = catalog.release_from(nvlink);
  return release != nullptr && *image.ptx_isa > release->ptx;
}

bool has_target(Version nvlink, const Target& target, const catalog::Catalog& catalog) {
  if (target.sm == kUnlistedTarget && nvlink.major < 13) return false;
  const catalog::Capability* known = catalog.capability(target.sm);
  return (known == nullptr || known->built_by(nvlink)) && catalog::has_suffix(nvlink, target);
}

void take(const Unit& unit, Attempt& attempt, const catalog::Catalog& catalog) {
  const bool bare =
      unit.binary->format == FileFormat::cubin || unit.binary->format == FileFormat::ptx;
  const Choice choice = choose(*unit.module, attempt.target, attempt.nvlink, bare);
  attempt.choices.push_back(choice);
  if (choice.kind == Choice::Kind::refused) {
    attempt.faults.push_back({Kind::refused, Weight::fatal, &unit, choice.image});
  } else if (choice.kind == Choice::Kind::unknown) {
    attempt.faults.push_back({Kind::opaque, Weight::doubtful, &unit, choice.image});
  } else if (choice.image != nullptr && is_newer(*choice.image, attempt.nvlink, catalog)) {
    attempt.faults.push_back({Kind::too_new, Weight::fatal, &unit, choice.image});
  }
}

// Resolves the symbols of the images that were taken. That goes alike for each nvlink and target.
class Linker {
 public:
  Linker(const Job& job, const Exports& exports, Attempt& result)
      : job_(job),
        exports_(exports),
        result_(result),
        archives_only_(job.archives_only()),
        has_opaque_(std::ranges::count(result.faults, Kind::opaque, &Fault::kind) > 0) {}

  void run(bool debug) {
    for (std::size_t index = 0; index < job_.units.size(); ++index)
      add_nodes(job_.units[index], result_.choices[index]);
    for (const Node& node : nodes_) define(node);
    check_sizes();
    for (const Node& node : nodes_) {
      if (is_root(*node.symbol, debug)) follow(node, Weight::fatal);
    }
    if (debug) follow_unused_copies();
    follow_pointers();
    check_variables();
    check_registers();
    for (const Node& node : nodes_) {
      if (node.symbol->kind == Symbol::Kind::kernel && node.symbol->defined)
        follow(node, Weight::harmless);
      if (is_function(*node.symbol) && !node.unit->symbols_of(*node.image)->shows_taken_addresses)
        follow(node, Weight::doubtful);
    }
    for (std::size_t index = 0; index < job_.units.size(); ++index) {
      if (result_.choices[index].kind == Choice::Kind::skipped) note_skipped(job_.units[index]);
    }
  }

 private:
  void add_nodes(const Unit& unit, const Choice& choice) {
    if (choice.kind != Choice::Kind::taken) return;
    for (const Symbol& symbol : unit.symbols_of(*choice.image)->all) {
      if (symbol.kind != Symbol::Kind::other) nodes_.push_back({&unit, choice.image, &symbol});
    }
  }

  void define(const Node& node) {
    if (!node.symbol->exported()) return;
    const auto [place, fresh] = definitions_.try_emplace(node.symbol->name, node);
    const Symbol& first = *place->second.symbol;
    const bool strong = node.symbol->binding == Symbol::Binding::global;
    if (fresh) return;
    if (first.binding == Symbol::Binding::weak) {
      if (!strong && node.symbol->registers >= first.registers) return;
      replaced_.emplace(node.symbol, place->second);
      place->second = node;
    } else if (strong) {
      result_.faults.push_back({.kind = Kind::duplicate,
                                .unit = node.unit,
                                .image = node.image,
                                .symbol = node.symbol,
                                .other = place->second.unit});
    }
  }

  // The definition that a reference ends up at; the reference itself if there is none.
  Node resolved(const Node& node) const {
    if (node.symbol->binding == Symbol::Binding::local) return node;
    const auto found = definitions_.find(node.symbol->name);
    return found == definitions_.end() ? node : found->second;
  }

  bool is_root(const Symbol& symbol, bool debug) const {
    if (debug && symbol.defined && is_function(symbol)) return true;
    return symbol.kind == Symbol::Kind::kernel && symbol.defined && is_launched(symbol);
  }

  bool is_launched(const Symbol& kernel) const {
    return job_.launched.empty() ||
           std::ranges::any_of(job_.launched, [&](const std::string& pattern) {
             return matches_glob(pattern, kernel.name);
           });
  }

  // Calls `visit(node, user)` for each symbol that `root` leads to and that is not in `seen`.
  void walk(const Node& root, std::unordered_set<const Symbol*>& seen, const auto& visit) const {
    std::vector<std::pair<Node, const Symbol*>> waiting = {{root, nullptr}};
    for (std::size_t next = 0; next < waiting.size(); ++next) {
      const Node node = resolved(waiting[next].first);
      if (!seen.insert(node.symbol).second || !visit(node, waiting[next].second)) continue;
      for (const Node& used : uses_of(node)) waiting.emplace_back(used, node.symbol);
    }
  }

  // nvlink keeps the calls of a weak function that a later definition replaces.
  std::vector<Node> uses_of(Node node) const {
    std::vector<Node> uses;
    while (true) {
      for (const std::uint32_t index : node.symbol->uses)
        uses.push_back({node.unit, node.image, &node.siblings()[index]});
      const auto earlier = replaced_.find(node.symbol);
      if (earlier == replaced_.end()) return uses;
      node = earlier->second;
    }
  }

  void follow(const Node& root, Weight weight) {
    walk(root, reached_, [&](const Node& node, const Symbol* user) {
      if (!node.symbol->defined) note_undefined(node, user, root.symbol, weight);
      calls_indirectly_ = calls_indirectly_ || node.symbol->calls_indirectly;
      return true;
    });
  }

  // Nothing is dropped, not even a weak function that another definition has beaten.
  void follow_unused_copies() {
    for (const Node& node : nodes_) {
      for (const Node& used : uses_of(node)) {
        if (!resolved(used).symbol->defined)
          note_undefined(used, node.symbol, nullptr, Weight::fatal);
      }
    }
  }

  // A function whose address is taken stays, but its callees do only if some live code calls
  // through a pointer.
  void follow_pointers() {
    for (const Node& node : nodes_) {
      if (!node.symbol->address_taken) continue;
      const Node kept = resolved(node);
      if (calls_indirectly_ || !kept.symbol->defined) {
        follow(node, Weight::fatal);
        continue;
      }
      for (const Node& used : uses_of(kept)) {
        if (!resolved(used).symbol->defined)
          note_undefined(used, kept.symbol, kept.symbol, Weight::fatal);
      }
    }
  }

  void check_sizes() {
    std::unordered_map<std::string_view, Node> sized;
    for (const Node& node : nodes_) {
      const Symbol& symbol = *node.symbol;
      if (symbol.bytes == 0 || symbol.binding == Symbol::Binding::local) continue;
      const Node& first = sized.try_emplace(symbol.name, node).first->second;
      if (first.symbol->bytes == symbol.bytes || !reported_.emplace(nullptr, symbol.name).second)
        continue;
      result_.faults.push_back({.kind = Kind::size,
                                .unit = node.unit,
                                .image = node.image,
                                .symbol = &symbol,
                                .other = first.unit,
                                .other_bytes = first.symbol->bytes});
    }
  }

  // A variable must be defined even if only dead code uses it.
  void check_variables() {
    for (const Node& node : nodes_) {
      for (const std::uint32_t index : node.symbol->uses) {
        const Node used = resolved({node.unit, node.image, &node.siblings()[index]});
        if (used.symbol->kind == Symbol::Kind::variable && !used.symbol->defined)
          note_undefined(used, node.symbol, nullptr, Weight::fatal);
      }
    }
    for (const Node& node : nodes_) {
      if (node.symbol->kind == Symbol::Kind::variable && !resolved(node).symbol->defined)
        note_undefined(node, nullptr, nullptr, Weight::fatal);
    }
  }

  void note_undefined(const Node& node, const Symbol* user, const Symbol* root, Weight weight) {
    const Symbol& symbol = *node.symbol;
    if (symbol.binding != Symbol::Binding::global || is_built_in(symbol.name) ||
        !reported_.emplace(node.unit, symbol.name).second)
      return;
    if (weight == Weight::fatal && has_opaque_) weight = Weight::doubtful;
    // An archive may leave a symbol to whoever links it.
    if (archives_only_ && exports_.of(symbol.name).empty()) weight = Weight::harmless;
    result_.faults.push_back({Kind::undefined, weight, node.unit, node.image, &symbol, user, root});
  }

  void check_registers() {
    for (const Node& kernel : nodes_) {
      const std::uint32_t limit = kernel.symbol->register_limit;
      if (kernel.symbol->kind != Symbol::Kind::kernel || limit == 0 ||
          !reached_.contains(kernel.symbol))
        continue;
      std::unordered_set<const Symbol*> seen;
      std::optional<Fault> worst;
      walk(kernel, seen, [&](const Node& node, const Symbol* user) {
        const Symbol& callee = *node.symbol;
        if (user == nullptr) return true;
        if (callee.kind != Symbol::Kind::function || !callee.defined) return false;
        // ptxas keeps the functions of one image within their callers' limits.
        const bool compiled_later =
            node.image->kind == ImageKind::ptx || kernel.image->kind == ImageKind::ptx;
        const bool over = callee.registers > limit || node.image->kind == ImageKind::ptx;
        if (over && node.image != kernel.image && (!worst || worst->weight != Weight::fatal)) {
          worst = {Kind::registers, compiled_later ? Weight::doubtful : Weight::fatal,
                   node.unit,       node.image,
                   &callee,         user,
                   kernel.symbol,   kernel.unit};
        }
        return true;
      });
      if (worst) result_.faults.push_back(*worst);
    }
  }

  void note_skipped(const Unit& unit) {
    const Symbol* kernel = nullptr;
    for (const nvidia::Symbols* symbols : unit.symbols) {
      if (symbols == nullptr) continue;
      for (const Symbol& symbol : symbols->all) {
        if (!symbol.defined || definitions_.contains(symbol.name)) continue;
        if (symbol.kind == Symbol::Kind::kernel) {
          kernel = &symbol;
        } else if (archives_only_ && symbol.exported() && !is_built_in(symbol.name) &&
                   reported_.emplace(&unit, symbol.name).second) {
          result_.faults.push_back({Kind::not_offered,
                                    has_opaque_ ? Weight::doubtful : Weight::fatal, &unit, nullptr,
                                    &symbol});
        }
      }
    }
    const bool unread = std::ranges::count(unit.symbols, nullptr) == std::ssize(unit.symbols);
    if (unread && archives_only_) {
      result_.faults.push_back({Kind::not_offered, Weight::fatal, &unit});
    } else if (kernel != nullptr || !unit.in_archive() || unread) {
      result_.faults.push_back({Kind::skipped, Weight::harmless, &unit, nullptr, kernel});
    }
  }

  const Job& job_;
  const Exports& exports_;
  Attempt& result_;
  bool archives_only_;
  bool has_opaque_;
  bool calls_indirectly_ = false;
  std::vector<Node> nodes_;
  std::unordered_map<std::string_view, Node> definitions_;
  std::unordered_map<const Symbol*, Node> replaced_;
  std::unordered_set<const Symbol*> reached_;
  std::set<std::pair<const Unit*, std::string_view>> reported_;
};

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames = {"links", "fails", "unknown"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Verdict Attempt::verdict() const {
  if (std::ranges::count(faults, Weight::fatal, &Fault::weight) > 0) return Verdict::fails;
  return std::ranges::count(faults, Weight::doubtful, &Fault::weight) > 0 ? Verdict::unknown
                                                                          : Verdict::links;
}

bool is_built_in(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames = {"vprintf", "vfprintf",     "malloc",
                                                      "free",    "__assertfail", "__profile"};
  const auto starts_word = [&](std::string_view prefix) {
    return name.size() > prefix.size() && name.starts_with(prefix) && name[prefix.size()] >= 'A' &&
           name[prefix.size()] <= 'Z';
  };
  return std::ranges::count(kNames, name) > 0 || starts_word("cuda") || starts_word("cnp") ||
         starts_word("__cuda") || name.starts_with("__cuda_") || name.starts_with(".nv.") ||
         name.starts_with("__nv_reservedSMEM") || name.starts_with("__U");
}

Exports::Exports(const Job& job) {
  for (const Unit& unit : job.units) {
    for (const Image& image : unit.module->images) {
      if (unit.symbols_of(image) == nullptr) continue;
      for (const Symbol& symbol : unit.symbols_of(image)->all) {
        if (symbol.exported()) places_[symbol.name].push_back({&unit, &image});
      }
    }
  }
}

const std::vector<Exports::Place>& Exports::of(std::string_view name) const {
  static const std::vector<Place> nowhere;
  const auto found = places_.find(name);
  return found == places_.end() ? nowhere : found->second;
}

std::vector<Attempt> Trial::attempts_for(const Target& target) {
  std::vector<Attempt> attempts;
  for (const Version nvlink : linkers_) {
    if (has_target(nvlink, target, catalog_)) attempts.push_back({target, nvlink});
  }
  if (attempts.empty()) return {{target, linkers_.back(), {}, {{Kind::no_such_target}}}};
  for (const Unit& unit : job_.units) {
    for (Attempt& attempt : attempts) take(unit, attempt, catalog_);
  }
  for (Attempt& attempt : attempts) {
    if (attempt.verdict() == Verdict::fails) continue;
    if (attempt.choices == last_resolved_.choices) {
      attempt.faults = last_resolved_.faults;
    } else {
      Linker(job_, exports_, attempt).run(debug_);
      last_resolved_ = attempt;
    }
  }
  return attempts;
}

}  // namespace gpuship::nvlink
