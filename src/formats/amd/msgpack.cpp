#include "formats/amd/msgpack.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace gpuship::amd {
namespace {

using Json = nlohmann::json;
using Visit = std::function<void(const std::vector<Step>&, const Scalar&)>;

class Walker final : public Json::json_sax_t {
 public:
  Walker(const Visit& visit, std::uint64_t origin) : visit_(visit), origin_(origin) {}

  bool null() override { return next(); }
  bool boolean(bool /*value*/) override { return next(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return next(); }
  bool binary(binary_t& /*value*/) override { return next(); }
  bool number_integer(std::int64_t value) override {
    return value < 0 ? next() : number_unsigned(static_cast<std::uint64_t>(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    visit_(path_, {.number = value});
    return next();
  }
  bool string(std::string& value) override {
    visit_(path_, {.text = value});
    return next();
  }
  bool key(std::string& value) override {
    path_.back().key = value;
    return true;
  }
  bool start_object(std::size_t /*count*/) override { return enter(); }
  bool start_array(std::size_t /*count*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool parse_error(std::size_t at, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    throw InputError("the MessagePack data is cut short or corrupt at offset {:#x}", origin_ + at);
  }

 private:
  bool next() {
    if (!path_.empty()) ++path_.back().index;
    return true;
  }
  bool enter() {
    constexpr std::size_t kDeepest = 32;  // the parser recurses
    if (path_.size() == kDeepest)
      throw InputError("the MessagePack data nests too deeply: corrupt");
    path_.emplace_back();
    return true;
  }
  bool leave() {
    path_.pop_back();
    return next();
  }

  const Visit& visit_;
  std::uint64_t origin_;
  std::vector<Step> path_;
};

}  // namespace

void walk_msgpack(Bytes bytes, const Visit& visit) {
  Walker walker(visit, bytes.origin());
  Json::sax_parse(bytes.text(), &walker, Json::input_format_t::msgpack, /*strict=*/false);
}

}  // namespace gpuship::amd
