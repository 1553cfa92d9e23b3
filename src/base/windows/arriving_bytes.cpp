// A view cannot be larger than its file on Windows. So this one is always empty, and a download is
// read once it is whole.
#include "base/arriving_bytes.h"

namespace gpuship {

ArrivingBytes::ArrivingBytes(const GrowingFile& /*file*/) {}

ArrivingBytes::~ArrivingBytes() {
  give_up();
}

Bytes ArrivingBytes::bytes() const {
  return {};
}

void ArrivingBytes::on_size(std::uint64_t /*size*/) {}

void ArrivingBytes::finish() {}

void ArrivingBytes::give_up() {
  was_given_up_ = true;
}

}  // namespace gpuship
