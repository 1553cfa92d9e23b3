#include "base/input_stream.h"

#include "base/descriptor.h"
#include "base/error.h"

namespace gpuship {

ByteSource open_stream(const std::string& path) {
  const auto file = std::make_shared<Descriptor>(path == "-" || path == "/dev/stdin"
                                                     ? Descriptor::standard_input()
                                                     : Descriptor(path, Descriptor::Mode::read));
  if (!file->valid()) throw InputError("cannot be opened: {}", last_system_error());
  file->await_writer();
  return [file](MutableBytes out) {
    const std::optional<std::size_t> count = file->read(out);
    if (!count) throw InputError("cannot be read: {}", last_system_error());
    return *count;
  };
}

}  // namespace gpuship
