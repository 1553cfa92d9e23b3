#include "commands/abi/header_labels.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace gpuship::abi {
namespace {

constexpr std::size_t kMostLabellers = 12;

// Whether a call is valid and gives text is left to the compiler.
constexpr std::string_view kAdapters = R"(
namespace gpuship_caller {
std::string kept;
inline const char* text(const char* value) { return value; }
template <class T> auto text(const T& value) -> decltype(std::string(value.data(), value.size()).c_str()) {
  return kept.assign(value.data(), value.size()).c_str();
}
}
#define GPUSHIP_LABEL(N, TYPE, F) \
  template <class E> auto gpuship_try##N(E e, bool, int, int) -> decltype(gpuship_caller::text(F(e))) { return gpuship_caller::text(F(e)); } \
  template <class E> const char* gpuship_try##N(E, bool, int, long) { return 0; } \
  template <class E> auto gpuship_try##N(E e, bool b, char*, int) -> decltype(gpuship_caller::text(F(e, b))) { return gpuship_caller::text(F(e, b)); } \
  template <class E> const char* gpuship_try##N(E, bool, char*, long) { return 0; } \
  const char* gpuship_label##N(long long value, long long flag) { \
    if (flag < 0) return gpuship_try##N(static_cast<TYPE>(value), false, 1, 0); \
    return gpuship_try##N(static_cast<TYPE>(value), flag != 0, (char*)0, 0); \
  }
)";

std::string source_of(const Enum& type, const Words& functions) {
  std::string source(kAdapters);
  std::string rows;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    source += fmt::format("GPUSHIP_LABEL({}, decltype({}), ::{})\n", index,
                          type.in_source(type.enumerators.front()), functions[index]);
    rows += fmt::format("{{\"{}\", (void (*)())gpuship_label{}}}, ", functions[index], index);
  }
  return source +
         fmt::format("const gpuship_caller::Entry gpuship_caller::functions[] = {{{}{{0, 0}}}};\n",
                     rows);
}

void add_labels(const Enum& type, const Callable& function, std::int64_t flag, const Caller& caller,
                Labels& labels) {
  const auto label_of = [&](std::int64_t value) {
    const Answer answer = caller.call(function, {{value}, {flag}});
    return answer.returned_text() ? answer.text : "";
  };
  const std::vector<std::int64_t> far = far_values(type);
  const std::string fallback = far.empty() ? "" : label_of(far.front());
  std::map<std::string, std::int64_t> values;
  for (const Enumerator& each : type.enumerators) {
    const std::string label = label_of(each.value);
    if (label.empty() || label == fallback) continue;
    if (values.emplace(label, each.value).first->second != each.value) return;
  }
  if (values.size() < 2) return;
  for (const auto& [label, value] : values) labels.add_from_header(value, label);
}

}  // namespace

Labels labels_of(const Enum& type, const Header& header, Caller caller) {
  Words functions;
  for (const Declaration& function : header.functions_of(type)) {
    if (function.defined && function.may_give_text && functions.size() < kMostLabellers)
      add_once(functions, function.name);
  }
  Labels labels(type);
  if (functions.empty()) return labels;
  const auto build = [&](const Words& names) {
    return caller.prepare(source_of(type, names), {}, header.include_flags, "");
  };
  const std::optional<Callable> all = build(functions);
  for (const std::string& name : functions) {
    std::optional<Callable> function = all || functions.size() == 1 ? all : build({name});
    if (!function) continue;
    function->symbol = name;
    for (const std::int64_t flag : {-1, 0, 1}) add_labels(type, *function, flag, caller, labels);
  }
  return labels;
}

}  // namespace gpuship::abi
