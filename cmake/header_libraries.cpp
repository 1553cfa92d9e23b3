// fmt and toml++, of which Debian ships no static archive.
#define TOML_IMPLEMENTATION

#include <fmt/format-inl.h>
#include <toml++/toml.h>

// The templates that fmt's headers leave to its library.
namespace fmt::detail {
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);
template std::locale locale_ref::get<std::locale>() const;
template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
}  // namespace fmt::detail
