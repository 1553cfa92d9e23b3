#include "base/descriptor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>

#include "base/linux/status.h"

namespace gpuship {
namespace {

using Mode = Descriptor::Mode;

// How long the other end of a FIFO may take to be opened, so that none hangs a build.
constexpr std::chrono::milliseconds kWaitForOtherEnd(5000);
constexpr mode_t kUsualMode = 0666;

int number_of(const Descriptor& file) {
  return static_cast<int>(file.number());
}

void wait_for(const Descriptor& file, short event, int milliseconds) {
  pollfd ready{.fd = number_of(file), .events = event, .revents = 0};
  poll(&ready, 1, milliseconds);
}

int open_for_writing(const std::string& path) {
  const auto deadline = std::chrono::steady_clock::now() + kWaitForOtherEnd;
  while (true) {
    const int number = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (number >= 0 || errno != ENXIO || std::chrono::steady_clock::now() > deadline) return number;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

int open_scratch(const std::string& folder) {
  std::string path = folder + "/gpuship-XXXXXX";
  const int number = mkostemp(path.data(), O_CLOEXEC);
  if (number >= 0) unlink(path.c_str());
  return number;
}

int open_as(const std::string& path, Mode mode) {
  const auto with = [&](int flags, mode_t rights = kUsualMode) {
    return open(path.c_str(), flags | O_CLOEXEC, rights);
  };
  switch (mode) {
    case Mode::read:
      return with(O_RDONLY | O_NONBLOCK);
    case Mode::write:
      return open_for_writing(path);
    case Mode::create:
      return with(O_RDWR | O_CREAT | O_EXCL);
    case Mode::create_program:
      return with(O_RDWR | O_CREAT | O_EXCL, ACCESSPERMS);
    case Mode::append:
      return with(O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW);
    case Mode::hold:
    case Mode::claim:
      return with(O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    case Mode::scratch:
      return open_scratch(path);
    case Mode::unnamed:
      return with(O_TMPFILE | O_RDWR);
  }
  return -1;
}

std::shared_ptr<void> mapping(std::uint64_t size, int protection, int flags, int descriptor) {
  void* address = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (address == MAP_FAILED) return nullptr;
  return {address, [size](void* mapped) { munmap(mapped, size); }};
}

}  // namespace

Descriptor::Descriptor(const std::string& path, Mode mode) : number_(open_as(path, mode)) {
  if (valid() && ((mode == Mode::claim && flock(number_of(*this), LOCK_EX | LOCK_NB) != 0) ||
                  (mode == Mode::unnamed && access(stand_in_name().c_str(), F_OK) != 0)))
    *this = Descriptor();
}

Descriptor::~Descriptor() {
  if (valid()) close(number_of(*this));
}

Descriptor Descriptor::standard_input() {
  return Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
}

Descriptor Descriptor::standard_output() {
  return Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
}

Descriptor Descriptor::standard_error() {
  return Descriptor(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
}

std::optional<FileStatus> Descriptor::status() const {
  return status_at(number_of(*this), "", AT_EMPTY_PATH);
}

std::optional<std::size_t> Descriptor::read(MutableBytes room) const {
  std::size_t filled = 0;
  while (filled < room.size()) {
    const ssize_t count = ::read(number_of(*this), &room[filled], room.size() - filled);
    if (count == 0) break;
    if (count > 0) {
      filled += static_cast<std::size_t>(count);
    } else if (errno == EAGAIN) {
      wait_for(*this, POLLIN, -1);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return filled;
}

void Descriptor::await_writer() const {
  wait_for(*this, POLLIN, static_cast<int>(kWaitForOtherEnd.count()));
}

bool Descriptor::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_of(*this), bytes.data(), bytes.size());
    if (written >= 0) {
      bytes = bytes.from(static_cast<std::uint64_t>(written), "output");
    } else if (errno == EAGAIN) {
      // Some CI runners hand their children a non-blocking pipe.
      wait_for(*this, POLLOUT, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool Descriptor::append(Bytes bytes) const {
  return write(bytes);
}

bool Descriptor::skip(std::uint64_t length) const {
  return lseek(number_of(*this), static_cast<off_t>(length), SEEK_CUR) >= 0;
}

bool Descriptor::resize(std::uint64_t size) const {
  return ftruncate(number_of(*this), static_cast<off_t>(size)) == 0;
}

bool Descriptor::reserve(std::uint64_t size) const {
  errno = size == 0 ? 0 : posix_fallocate(number_of(*this), 0, static_cast<off_t>(size));
  return errno == 0;
}

bool Descriptor::sync() const {
  return fsync(number_of(*this)) == 0;
}

std::shared_ptr<void> Descriptor::map(std::uint64_t size, bool writable) const {
  return writable ? mapping(size, PROT_READ | PROT_WRITE, MAP_SHARED, number_of(*this))
                  : mapping(size, PROT_READ, MAP_PRIVATE, number_of(*this));
}

bool Descriptor::hold() const {
  return flock(number_of(*this), LOCK_EX) == 0;
}

std::string Descriptor::stand_in_name() const {
  return fmt::format("/proc/self/fd/{}", number_);
}

bool Descriptor::give_name(const std::string& path) const {
  return linkat(AT_FDCWD, stand_in_name().c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

std::shared_ptr<void> map_memory(std::uint64_t size) {
  std::shared_ptr<void> memory =
      mapping(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (memory) madvise(memory.get(), size, MADV_HUGEPAGE);
  return memory;
}

std::string last_system_error() {
  return std::generic_category().message(errno);
}

}  // namespace gpuship
