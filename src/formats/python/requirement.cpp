#include "formats/python/requirement.h"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace gpuship::python {
namespace {

constexpr std::uint64_t kLast = UINT64_MAX;

struct Release {
  std::uint64_t epoch = 0;
  std::vector<std::uint64_t> numbers;
  std::pair<std::uint64_t, std::uint64_t> pre{kLast, 0};
  std::optional<std::uint64_t> post;
  std::uint64_t dev = kLast;
  std::string local;

  bool is_early() const { return pre.first != kLast || dev != kLast; }
  auto base() const {
    std::vector<std::uint64_t> trimmed = numbers;
    while (!trimmed.empty() && trimmed.back() == 0) trimmed.pop_back();
    return std::pair(epoch, trimmed);
  }
  auto key() const {
    // 1.0.dev1 comes before 1.0a1.
    const bool only_dev = pre.first == kLast && !post && dev != kLast;
    return std::tuple(base(), !only_dev, pre, post, dev);
  }
  bool starts_with(const Release& prefix) const {
    std::vector<std::uint64_t> own = numbers;
    own.resize(prefix.numbers.size());
    return epoch == prefix.epoch && own == prefix.numbers;
  }
};

std::optional<Release> parse_release(std::string_view text) {
  static const RE2 form(R"(v?(?:(\d{1,18})!)?(\d{1,18}(?:\.\d{1,18})*))"
                        R"((?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d{0,18}))?)"
                        R"((-\d{1,18}|[-_.]?(?:post|rev|r)[-_.]?\d{0,18})?)"
                        R"(([-_.]?dev[-_.]?\d{0,18})?(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?)");
  std::string epoch;
  std::string numbers;
  std::string phase;
  std::string pre;
  std::string post;
  std::string dev;
  Release release;
  if (!RE2::FullMatch(lower_case(trim(text)), form, &epoch, &numbers, &phase, &pre, &post, &dev,
                      &release.local))
    return std::nullopt;
  const auto number_in = [](std::string_view part) {
    return parse_number(part.substr(part.find_last_not_of("0123456789") + 1)).value_or(0);
  };
  release.epoch = number_in(epoch);
  for (const std::string_view part : split(numbers, "."))
    release.numbers.push_back(number_in(part));
  if (!phase.empty()) release.pre = {std::min(phase.front(), 'c'), number_in(pre)};
  if (!post.empty()) release.post = number_in(post);
  if (!dev.empty()) release.dev = number_in(dev);
  release.local = normal_package_name(release.local);
  return release;
}

std::optional<bool> meets(std::string_view version, std::string_view clause) {
  const std::string_view sign = clause.substr(0, clause.find_first_not_of("<>=!~"));
  std::string_view text = trim(clause.substr(sign.size()));
  if (sign == "===") return lower_case(text) == lower_case(version);
  const bool is_prefix = strip_suffix(text, ".*");
  const std::optional<Release> own = parse_release(version);
  std::optional<Release> bound = parse_release(text);
  if (!own || !bound) return std::nullopt;
  const std::strong_ordering order = own->key() <=> bound->key();
  if (sign == "==" || sign == "!=") {
    const bool same = is_prefix
                          ? own->starts_with(*bound)
                          : order == 0 && (bound->local.empty() || bound->local == own->local);
    return same == (sign == "==");
  }
  const bool same_base = own->base() == bound->base();
  if (sign == "<=") return order <= 0;
  if (sign == ">=") return order >= 0;
  if (sign == "<") return order < 0 && (!same_base || !own->is_early() || bound->is_early());
  const bool is_its_post_release =
      same_base && own->post && !bound->post && own->pre == bound->pre && bound->dev == kLast;
  if (sign == ">") return order > 0 && !is_its_post_release;
  if (sign != "~=" || bound->numbers.size() < 2) return std::nullopt;
  bound->numbers.pop_back();
  return order >= 0 && own->starts_with(*bound);
}

// In the middle is what cannot be told, so that "and" is the least and "or" the most.
enum class Truth : std::uint8_t { no, unknown, yes };

Truth truth_of(std::optional<bool> value) {
  if (!value) return Truth::unknown;
  return *value ? Truth::yes : Truth::no;
}

bool share_a_name(std::string_view some, std::string_view others) {
  return std::ranges::any_of(split(some, " "), [&](std::string_view name) {
    return std::ranges::count(split(others, " "), normal_package_name(name), normal_package_name) >
           0;
  });
}

class Marker {
 public:
  Marker(std::string_view text, const MarkerValues& values) : rest_(text), values_(values) {}

  Truth read() {
    const Truth whole = either(0);
    return broken_ || !trim(rest_).empty() ? Truth::unknown : whole;
  }

 private:
  bool take(std::string_view word) {
    rest_ = trim(rest_);
    return strip_prefix(rest_, word);
  }

  Truth either(unsigned depth) {
    Truth truth = both(depth);
    while (take("or")) truth = std::max(truth, both(depth));
    return truth;
  }

  Truth both(unsigned depth) {
    Truth truth = comparison(depth);
    while (take("and")) truth = std::min(truth, comparison(depth));
    return truth;
  }

  std::optional<std::string> value(bool& is_extra) {
    rest_ = trim(rest_);
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      const std::size_t end = std::min(rest_.find(rest_.front(), 1), rest_.size());
      std::string text(rest_.substr(1, end - 1));
      broken_ = broken_ || end == rest_.size();
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
      return text;
    }
    const std::string_view name =
        rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_."));
    rest_.remove_prefix(name.size());
    broken_ = broken_ || name.empty();
    is_extra = is_extra || name == "extra" || name == "extras" || name == "dependency_groups";
    const auto found = values_.find(name);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  Truth comparison(unsigned depth) {
    constexpr unsigned kDeepest = 32;
    if (depth < kDeepest && take("(")) {
      const Truth inner = either(depth + 1);
      broken_ = !take(")") || broken_;
      return inner;
    }
    bool is_extra = false;
    const std::optional<std::string> left = value(is_extra);
    const bool negated = take("not");
    const bool is_in = take("in");
    const std::string sign(rest_.substr(0, is_in ? 0 : rest_.find_first_not_of("<>=!~")));
    rest_.remove_prefix(sign.size());
    const std::optional<std::string> right = value(is_extra);
    if (!left || !right) return Truth::unknown;
    if (is_in)
      return truth_of((is_extra ? share_a_name(*left, *right) : contains(*right, *left)) !=
                      negated);
    if (const auto as_versions = meets(*left, sign + *right); as_versions && !is_extra)
      return truth_of(as_versions);
    if (sign != "==" && sign != "!=") return Truth::unknown;
    const bool same = left == right || (is_extra && share_a_name(*left, *right));
    return truth_of(same == (sign == "=="));
  }

  std::string_view rest_;
  const MarkerValues& values_;
  bool broken_ = false;
};

}  // namespace

Package::Requirement read_requirement(std::string_view text) {
  const std::size_t semicolon = std::min(text.find(';'), text.size());
  const std::string_view marker = trim(text.substr(std::min(semicolon + 1, text.size())));
  text = trim(text.substr(0, semicolon));
  const std::string_view name = text.substr(0, text.find_first_of(" [(<>=!~@"));
  Package::Requirement requirement{.name = normal_package_name(name),
                                   .marker = std::string(marker)};
  text = trim(text.substr(name.size()));
  if (strip_prefix(text, "[")) {
    const std::size_t end = std::min(text.find(']'), text.size());
    for (const std::string_view extra : split(text.substr(0, end), ", "))
      requirement.extras.push_back(normal_package_name(extra));
    text = trim(text.substr(std::min(end + 1, text.size())));
  }
  if (text.starts_with('@')) return requirement;
  for (const std::string_view piece : split(text, " \t()")) requirement.specifier += piece;
  if (const std::size_t pin = text.find("=="); pin != std::string_view::npos) {
    const std::vector<std::string_view> rest = split(text.substr(pin), "= ),");
    if (!rest.empty()) requirement.pinned = rest.front();
  }
  return requirement;
}

std::optional<std::strong_ordering> compare_versions(std::string_view a, std::string_view b) {
  const std::optional<Release> first = parse_release(a);
  const std::optional<Release> second = parse_release(b);
  return first && second ? std::optional(first->key() <=> second->key()) : std::nullopt;
}

bool is_version(std::string_view text) {
  return parse_release(text).has_value();
}

std::string_view local_tag(std::string_view version) {
  return contains(version, "+") ? version.substr(version.find('+') + 1) : std::string_view();
}

std::string public_version(std::string_view version) {
  return std::string(version.substr(0, version.find('+')));
}

bool is_prerelease(std::string_view version) {
  const std::optional<Release> release = parse_release(version);
  return release && release->is_early();
}

std::optional<std::string> pin_in(std::string_view specifier) {
  const std::vector<std::string_view> clauses = split(specifier, ",");
  for (std::string_view clause : clauses) {
    if (strip_prefix(clause, "===") || strip_prefix(clause, "==")) return std::string(clause);
    // JAX pins its plugins so.
    if (strip_prefix(clause, ">=") && std::ranges::count(clauses, "<=" + std::string(clause)) > 0)
      return std::string(clause);
  }
  return std::nullopt;
}

std::optional<bool> satisfies(std::string_view version, std::string_view specifier) {
  Truth truth = Truth::yes;
  for (const std::string_view clause : split(specifier, ","))
    truth = std::min(truth, truth_of(meets(version, trim(clause))));
  return truth == Truth::unknown ? std::nullopt : std::optional(truth == Truth::yes);
}

std::optional<bool> marker_holds(std::string_view marker, const MarkerValues& values) {
  const Truth truth = marker.empty() ? Truth::yes : Marker(marker, values).read();
  return truth == Truth::unknown ? std::nullopt : std::optional(truth == Truth::yes);
}

}  // namespace gpuship::python
