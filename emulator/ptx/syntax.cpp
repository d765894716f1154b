#include "emulator/ptx/syntax.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <unordered_map>

#include "emulator/byte_reader.h"
#include "emulator/ptx/scalar.h"
#include "emulator/ptx/tokens.h"

namespace tilefuzz::emu::ptx {
namespace {

constexpr u64 kLargestVariable = u64{1} << 26;
constexpr int kDeepest = 64;

std::optional<Space> space_named(std::string_view directive) {
  if (directive == ".global") return Space::global;
  if (directive == ".const") return Space::constant;
  if (directive == ".shared") return Space::shared;
  // A function's parameters, and its callers' copies, are kept in local memory.
  if (directive == ".local" || directive == ".param") return Space::local;
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text), scopes_(1) {}

  Module read() && {
    if (in_.peek() != ".version") in_.fail("'.version'");
    while (!in_.peek().empty()) read_top_level();
    return std::move(module_);
  }

 private:
  // As `%r<100>` declares.
  struct Range {
    u64 count;
    int bits;
  };
  struct Scope {
    u32 parent = 0;
    int depth = 0;
    std::unordered_map<std::string_view, u32> names;
    std::unordered_map<std::string_view, Range> ranges;
  };

  void read_top_level() {
    while (in_.take(".visible") || in_.take(".weak") || in_.take(".common")) {
    }
    const bool is_extern = in_.take(".extern");
    const std::string_view directive = in_.peek();
    if (directive == ".entry" || directive == ".func") {
      read_function();
    } else if (space_named(directive)) {
      read_declaration(is_extern);
    } else if (in_.take(".target")) {
      module_.target = in_.peek();
      in_.skip_line();
    } else if (in_.take(".address_size")) {
      in_.expect("64");
    } else if (in_.take(".section")) {
      in_.skip_past('}');
    } else if (!read_annotation()) {
      in_.fail("a declaration");
    }
  }

  // FILE LINE COLUMN [, function_name LABEL, inlined_at FILE LINE COLUMN]. An earlier .loc says where that call was
  // inlined.
  void read_location() {
    const auto read_position = [this] {
      return Position{in_.integer(UINT32_MAX), in_.integer(UINT32_MAX), in_.integer(UINT32_MAX)};
    };
    const Position own = read_position();
    location_ = {.file = static_cast<u32>(own[0]), .line = static_cast<u32>(own[1])};
    if (in_.peek() == ",") {
      for (const u32 line = in_.line(); in_.line() == line && !in_.peek().empty();) {
        if (in_.next() != "inlined_at") continue;
        const Position call = read_position();
        location_.caller = module_.calls.size();
        module_.calls.push_back({static_cast<u32>(call[0]), static_cast<u32>(call[1]), caller_of_[call]});
        break;
      }
    }
    caller_of_[own] = location_.caller;
  }

  bool read_annotation() {
    if (in_.take(".loc")) {
      read_location();
    } else if (in_.take(".file")) {
      const u32 number = in_.integer(UINT32_MAX);
      const std::string_view path = in_.peek().substr(0, in_.peek().size() - 1);
      module_.files[number] = path.substr(path.find('"') + 1);
      in_.skip_line();
    } else if (in_.peek() == ".version") {
      in_.skip_line();
    } else if (in_.take(".pragma") || in_.take(".callprototype") || in_.take(".calltargets")) {
      in_.skip_past(';');
    } else {
      return false;
    }
    return true;
  }

  u32 declare(u32 scope, Symbol symbol) {
    const auto index = static_cast<u32>(module_.symbols.size());
    scopes_[scope].names[symbol.name] = index;
    module_.symbols.push_back(std::move(symbol));
    return index;
  }

  // All of a declaration before its name. `size` is that of one element.
  Symbol read_attributes() {
    Symbol symbol{.kind = in_.peek() == ".reg" ? Symbol::Kind::reg : Symbol::Kind::variable,
                  .space = space_named(in_.next()).value_or(Space::generic)};
    bool is_pointer = false;
    u64 lanes = 1;
    while (in_.peek().starts_with('.')) {
      const std::string_view word = in_.next().substr(1);
      is_pointer |= word == "ptr";
      if (word == "align") {
        const u64 alignment = in_.integer(1 << 20);
        if (!is_pointer) symbol.alignment = std::max<u64>(alignment, 1);
      } else if (word == "attribute") {
        in_.skip_past(')');
      } else if (word == "v2" || word == "v4") {
        lanes = word[1] - '0';
      } else if (const std::optional<Scalar> type = Scalar::named(word)) {
        symbol.bits = type->width();
      }
    }
    if (symbol.bits == 0 || (lanes > 1 && symbol.kind == Symbol::Kind::reg)) in_.fail("a scalar type");
    symbol.size = lanes * ((symbol.bits + 7) / 8);
    symbol.alignment = std::max(symbol.alignment, symbol.size);
    return symbol;
  }

  void read_initialiser(Symbol& symbol) {
    const size_t bytes = std::clamp(symbol.bits / 8, 1, 8);
    while (in_.peek() != ";") {
      if (in_.at_number()) {
        const Node number = in_.number();
        const bool is_narrowed = number.kind == Node::Kind::real && bytes == 4;
        const u64 bits = is_narrowed ? to_bits(static_cast<float>(from_bits<double>(number.value))) : number.value;
        for (size_t i = 0; i < bytes; ++i) symbol.initial.push_back(static_cast<std::byte>(bits >> 8 * i));
        continue;
      }
      symbol.is_readable &= !in_.at_word();
      if (in_.next().empty()) in_.fail("';'");
    }
    symbol.size = std::max<u64>(symbol.size, symbol.initial.size());
  }

  u32 read_declarator(Symbol symbol) {
    symbol.name = in_.word();
    if (in_.take("<")) {
      scopes_[scope_].ranges[symbol.name] = {.count = in_.integer(UINT32_MAX), .bits = symbol.bits};
      in_.expect(">");
      symbol.kind = Symbol::Kind::undeclared;
    }
    while (in_.take("[")) {
      symbol.size *= in_.peek() == "]" ? 0 : in_.integer(kLargestVariable);
      if (symbol.size > kLargestVariable) in_.fail("a smaller array");
      in_.expect("]");
    }
    if (in_.take("=")) read_initialiser(symbol);
    if (symbol.kind == Symbol::Kind::undeclared) symbol.name = {};
    return declare(scope_, std::move(symbol));
  }

  void read_declaration(bool is_extern) {
    Symbol symbol = read_attributes();
    symbol.is_extern = is_extern;
    do {
      read_declarator(symbol);
    } while (in_.take(","));
    in_.expect(";");
  }

  std::vector<u32> read_parameters(bool of_kernel) {
    std::vector<u32> parameters;
    if (!in_.take("(")) return parameters;
    while (!in_.take(")")) {
      Symbol symbol = read_attributes();
      if (of_kernel) symbol.space = Space::argument;
      parameters.push_back(read_declarator(std::move(symbol)));
      in_.take(",");
    }
    return parameters;
  }

  void read_tuning(Function& function) {
    while (in_.peek().starts_with('.')) {
      if (read_annotation()) continue;
      const std::string_view directive = in_.next();
      Dim3 values{1, 1, 1};
      for (size_t i = 0; i < 3 && (i == 0 ? in_.at_number() : in_.take(",")); ++i) values[i] = in_.integer(1 << 20);
      if (directive == ".reqnctapercluster") function.cluster = values;
      if (directive == ".reqntid") function.required_block = values;
      if (directive == ".maxntid") function.most_threads = u64{values[0]} * values[1] * values[2];
    }
  }

  void open_scope() {
    if (scopes_[scope_].depth == kDeepest) in_.fail("fewer nested blocks");
    scopes_.push_back({.parent = scope_, .depth = scopes_[scope_].depth + 1});
    scope_ = static_cast<u32>(scopes_.size() - 1);
  }

  void read_function() {
    Function function{.is_kernel = in_.next() == ".entry"};
    open_scope();
    if (!function.is_kernel) function.results = read_parameters(false);
    function.name = in_.word();
    function.parameters = read_parameters(function.is_kernel);
    read_tuning(function);

    // A definition takes the place of its prototype.
    const auto known = scopes_[0].names.find(function.name);
    u32 index = module_.functions.size();
    if (known != scopes_[0].names.end() && module_.symbols[known->second].kind == Symbol::Kind::function) {
      index = module_.symbols[known->second].index;
    } else {
      declare(0, {.kind = Symbol::Kind::function, .name = function.name, .index = index});
      module_.functions.emplace_back();
    }
    if (!in_.take(";")) read_body(function);
    if (!module_.functions[index].is_defined) module_.functions[index] = std::move(function);
    scopes_.resize(1);
    scope_ = 0;
  }

  void read_body(Function& function) {
    in_.expect("{");
    location_ = {};
    while (scope_ != 0) {
      if (in_.take("{")) {
        open_scope();
      } else if (in_.take("}")) {
        scope_ = scopes_[scope_].parent;
      } else if (in_.peek() == ".reg" || space_named(in_.peek())) {
        read_declaration(false);
      } else if (!in_.take(";") && !read_annotation()) {
        read_statement(function.body);
      }
    }
    function.body.push_back({.text = "ret", .words = {"ret"}, .ptx_line = in_.line(), .location = location_});
    function.is_defined = true;
    // Only now, since a label may follow its use.
    for (Statement& statement : function.body) {
      const auto resolve = [&](Node& node) { node.symbol = find(node.name, statement.scope); };
      for_each_name(statement.guard, resolve);
      for_each_name(statement.operands, resolve);
    }
  }

  u32 find(std::string_view name, u32 scope) {
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    u64 number = UINT64_MAX;
    std::from_chars(name.data() + digits, name.data() + name.size(), number);
    for (;; scope = scopes_[scope].parent) {
      const Scope& s = scopes_[scope];
      if (const auto found = s.names.find(name); found != s.names.end()) return found->second;
      const auto range = s.ranges.find(name.substr(0, digits));
      if (range != s.ranges.end() && number < range->second.count) {
        return declare(scope, {.kind = Symbol::Kind::reg, .name = name, .bits = range->second.bits});
      }
      if (scope == 0) return declare(0, {.name = name});
    }
  }

  void read_statement(std::vector<Statement>& body) {
    const char* first = in_.peek().data();
    Statement s{.scope = scope_, .ptx_line = in_.line(), .location = location_};
    if (in_.take("@")) s.guard.push_back(read_operand(0));
    const std::string_view opcode = in_.peek() == ".branchtargets" ? in_.next().substr(1) : in_.word();
    if (in_.take(":")) {
      declare(scope_, {.kind = Symbol::Kind::label, .name = opcode, .index = static_cast<u32>(body.size())});
      return;
    }
    for (size_t at = 0; at <= opcode.size(); at += s.words.back().size() + 1) {
      s.words.push_back(opcode.substr(at, opcode.find('.', at) - at));
    }
    while (in_.peek().starts_with('.')) s.words.push_back(in_.next().substr(1));
    try {
      s.operands = read_operands(";", 0);
    } catch (const DamagedCode&) {  // It may be an expression, which is legal. It matters only if it runs.
      s.words.clear();
      while (in_.peek() != ";" && !in_.next().empty()) {
      }
    }
    s.text = {first, in_.peek().data()};
    in_.expect(";");
    body.push_back(s);
    // What a call does once the function is back.
    if (opcode.starts_with("call")) {
      s.words = {"returned"};
      body.push_back(std::move(s));
    }
  }

  // Up to `end`, which is left.
  std::vector<Node> read_operands(std::string_view end, int depth) {
    std::vector<Node> nodes;
    while (in_.peek() != end) {
      if (!nodes.empty()) in_.expect(",");
      nodes.push_back(read_operand(depth));
      if (in_.take("|")) nodes.back() = {.kind = Node::Kind::list, .items = {nodes.back(), read_operand(depth)}};
    }
    return nodes;
  }

  Node read_operand(int depth) {
    constexpr std::string_view kOpen = "{([";
    constexpr std::string_view kClose = "})]";
    if (const size_t bracket = kOpen.find(in_.peek()); bracket != std::string_view::npos && depth < 3) {
      in_.next();
      Node node{.kind = kOpen[bracket] == '[' ? Node::Kind::address : Node::Kind::list,
                .items = read_operands(kClose.substr(bracket, 1), depth + 1)};
      in_.next();
      return node;
    }
    if (in_.take("_")) return {.kind = Node::Kind::sink};
    Node node =
        in_.at_number() ? in_.number() : Node{.kind = Node::Kind::name, .negated = in_.take("!"), .name = in_.word()};
    while (in_.take("+") || in_.peek() == "-") node.value += in_.number().value;
    return node;
  }

  Tokens in_;
  Module module_;
  std::vector<Scope> scopes_;
  u32 scope_ = 0;
  using Position = std::array<u64, 3>;
  Location location_;
  std::map<Position, u32> caller_of_;
};

}  // namespace

Module parse(std::string_view text) { return Parser(text).read(); }

}  // namespace tilefuzz::emu::ptx
