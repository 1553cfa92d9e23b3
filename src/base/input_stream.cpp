#include "base/input_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/descriptor.h"
#include "base/error.h"

namespace gpuship {

ByteSource open_stream(const std::string& path) {
  // Non-blocking, or a FIFO that nobody writes to would hang a build.
  const auto file = std::make_shared<Descriptor>(
      path == "-" || path == "/dev/stdin" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file->valid()) throw InputError("cannot be opened: {}", last_system_error());
  pollfd ready{.fd = file->number(), .events = POLLIN, .revents = 0};
  poll(&ready, 1, static_cast<int>(kWaitForOtherEnd.count()));
  return [file, ready](MutableBytes out) mutable {
    std::size_t filled = 0;
    while (filled < out.size()) {
      const ssize_t count = read(file->number(), &out[filled], out.size() - filled);
      if (count == 0) break;
      if (count > 0) {
        filled += static_cast<std::size_t>(count);
      } else if (errno == EAGAIN) {
        poll(&ready, 1, -1);
      } else if (errno != EINTR) {
        throw InputError("cannot be read: {}", last_system_error());
      }
    }
    return filled;
  };
}

}  // namespace gpuship
