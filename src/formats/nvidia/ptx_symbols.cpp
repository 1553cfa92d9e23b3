#include <algorithm>
#include <unordered_map>
#include <utility>

#include "formats/nvidia/ptx_lexer.h"
#include "formats/nvidia/symbols.h"

namespace gpuship::nvidia {
namespace {

bool is_name(std::string_view token) {
  return is_letter(token.front()) || token.front() == '_' || token.front() == '$';
}

// PTX declares every name before its use, so one pass is enough.
class SymbolReader {
 public:
  explicit SymbolReader(std::string_view text) : lexer_(text) {}

  Symbols read() {
    for (std::string_view token = lexer_.next(); !token.empty(); token = lexer_.next()) {
      if (token == ".version" || token == ".target" || token == ".file") {
        lexer_.skip_line();
      } else if (token == "{") {
        read_block();
      } else if (token == ";") {
        open_ = {};
      } else if (token == "(" || token == ")") {
        open_.depth += token == "(" ? 1 : -1;
      } else if (open_.depth == 0 || open_.initialised) {
        read_word(token);
      }
    }
    return std::move(symbols_);
  }

 private:
  // The declaration that is being read.
  struct Declaration {
    Symbol::Kind kind = Symbol::Kind::other;
    Symbol::Binding binding = Symbol::Binding::local;
    bool external = false;
    bool initialised = false;
    int depth = 0;
    std::uint64_t element_bytes = 1;
    bool typed = false;
    std::optional<std::uint32_t> index;
  };

  void read_word(std::string_view token) {
    using Kind = Symbol::Kind;
    if (token == ".extern" || token == ".visible") open_.binding = Symbol::Binding::global;
    if (token == ".weak" || token == ".common") open_.binding = Symbol::Binding::weak;
    if (token == ".extern") open_.external = true;
    if (token == ".entry") open_.kind = Kind::kernel;
    if (token == ".func") open_.kind = Kind::function;
    if (token == ".global" || token == ".const" || (token == ".shared" && !open_.external))
      open_.kind = Kind::variable;
    if (token == "=") open_.initialised = true;
    if (token == "," && open_.kind == Kind::variable && !open_.initialised) open_.index.reset();
    if (open_.kind == Kind::variable && !open_.initialised) read_size(token);
    if (token == ".alias") {
      read_alias();
    } else if (open_.index &&
               (token == ".maxnreg" || token == ".minnctapersm" || token == ".maxntid")) {
      // The last two set a limit that only ptxas can work out, and that is at least this.
      constexpr std::uint64_t kFewestRegisters = 16;
      const std::uint64_t limit = parse_number(lexer_.next()).value_or(0);
      symbols_.all[*open_.index].register_limit =
          static_cast<std::uint32_t>(token == ".maxnreg" ? limit : kFewestRegisters);
    } else if (is_name(token) && open_.index) {
      note_use(*open_.index, token, false);
    } else if (is_name(token) && open_.kind != Kind::other) {
      declare(token);
    }
  }

  // ".v2 .u32 name[4][8]".
  void read_size(std::string_view token) {
    constexpr std::uint64_t kBits = 8;
    const auto number =
        token.size() > 2 && token.front() == '.' ? parse_number(token.substr(2)) : std::nullopt;
    if (number && token[1] == 'v') {
      open_.element_bytes *= *number;
    } else if (number) {
      open_.element_bytes *= *number / kBits;
      open_.typed = true;
    } else if (token == "[" && open_.index) {
      symbols_.all[*open_.index].bytes *= parse_number(lexer_.next()).value_or(0);
    }
  }

  void declare(std::string_view name) {
    const auto [place, fresh] = indexes_.try_emplace(name, symbols_.all.size());
    if (fresh) symbols_.all.push_back({.name = std::string(name), .kind = open_.kind});
    Symbol& symbol = symbols_.all[place->second];
    if (!symbol.defined) symbol.binding = open_.binding;
    if (open_.kind == Symbol::Kind::variable && !open_.external) symbol.defined = true;
    symbol.bytes = open_.typed ? open_.element_bytes : 0;
    open_.index = place->second;
  }

  void read_alias() {
    const auto alias = indexes_.find(lexer_.next());
    lexer_.next();
    if (alias == indexes_.end()) return;
    symbols_.all[alias->second].defined = true;
    note_use(alias->second, lexer_.next(), true);
  }

  void note_use(std::uint32_t user, std::string_view name, bool call) {
    const auto used = indexes_.find(name);
    if (used == indexes_.end()) return;
    std::vector<std::uint32_t>& uses = symbols_.all[user].uses;
    if (last_user_.size() <= used->second) last_user_.resize(symbols_.all.size(), UINT32_MAX);
    Symbol& symbol = symbols_.all[used->second];
    if (!call && symbol.kind == Symbol::Kind::function) {
      symbol.address_taken = true;
    } else if (std::exchange(last_user_[used->second], user) != user) {
      uses.push_back(used->second);
    }
  }

  // A function's body, an initialiser, or a debug section.
  void read_block() {
    const std::string_view rest = lexer_.rest();
    lexer_.skip_block();
    if (open_.index) {
      symbols_.all[*open_.index].defined = true;
      read_uses(*open_.index, rest.substr(0, rest.size() - lexer_.rest().size()));
    }
    if (!open_.initialised) open_ = {};
  }

  void read_uses(std::uint32_t user, std::string_view body) {
    PtxLexer lexer(body);
    // A statement's first word is a label or an instruction, whatever else has that name.
    bool at_start = !open_.initialised;
    bool call = false;
    for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
      if (token == ".loc") {
        lexer.skip_line();
      } else if (token == ";" || (token == ":" && !open_.initialised)) {
        at_start = true;
      } else if (at_start && (is_name(token) || token.front() == '.')) {
        call = token == "call" || token.starts_with("call.");
        if (token == ".callprototype" || token == ".calltargets")
          symbols_.all[user].calls_indirectly = true;
        at_start = false;
      } else if (token == "@") {
        if (lexer.next() == "!") lexer.next();
      } else if (is_name(token)) {
        note_use(user, token, call);
      }
    }
  }

  PtxLexer lexer_;
  Declaration open_;
  Symbols symbols_;
  std::unordered_map<std::string_view, std::uint32_t> indexes_;
  std::vector<std::uint32_t> last_user_;  // of each symbol, so that a use is listed once
};

}  // namespace

Symbols read_ptx_symbols(Bytes ptx) {
  const std::string_view text = ptx.text();
  return SymbolReader(text.substr(0, text.find('\0'))).read();
}

}  // namespace gpuship::nvidia
