#include "base/buffer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/process.h"

namespace gpuship {
namespace {

// Null on failure.
std::shared_ptr<void> map(std::uint64_t size, int protection, int flags, int descriptor) {
  void* address = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (address == MAP_FAILED) return nullptr;
  return {address, [size](void* mapped) { munmap(mapped, size); }};
}

Buffer map_for_reading(const Descriptor& file, std::uint64_t size) {
  if (size == 0) return {};
  const std::shared_ptr<void> memory = map(size, PROT_READ, MAP_PRIVATE, file.number());
  if (!memory) throw InputError("cannot be mapped into memory: {}", last_system_error());
  return {Bytes(memory.get(), size), memory};
}

// Each unmapping interrupts all of the process's cores, which costs more than to copy this much.
constexpr std::uint64_t kLargestCopied = 128 * kKiB;

Buffer read_whole(const Descriptor& file, std::uint64_t size) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would be filled twice
  const auto memory = std::make_shared_for_overwrite<char[]>(size);
  const ssize_t count = read(file.number(), memory.get(), size);
  if (count < 0) throw InputError("cannot be read: {}", last_system_error());
  return {Bytes(memory.get(), static_cast<std::uint64_t>(count)), memory};
}

std::string temporary_folder() {
  return environment_variable("TMPDIR").value_or("/tmp");
}

[[noreturn]] void fail_temporary_file() {
  const std::string cause = last_system_error();
  // It is no fault of the member that happened to need the room.
  throw BudgetError(
      fmt::format("cannot be unpacked into a temporary file in {}: {}; TMPDIR names the folder",
                  temporary_folder(), cause));
}

Descriptor unlinked_temporary_file() {
  std::string path = temporary_folder() + "/gpuship-XXXXXX";
  const int number = mkostemp(path.data(), O_CLOEXEC);
  if (number < 0) fail_temporary_file();
  unlink(path.c_str());
  return Descriptor(number);
}

std::shared_ptr<void> map_temporary_file(std::uint64_t size) {
  const Descriptor file = unlinked_temporary_file();
  // Reserved first, since writing to a mapping on a full disk raises SIGBUS.
  errno = posix_fallocate(file.number(), 0, static_cast<off_t>(size));
  if (errno != 0) fail_temporary_file();
  std::shared_ptr<void> memory = map(size, PROT_READ | PROT_WRITE, MAP_SHARED, file.number());
  if (!memory) fail_temporary_file();
  return memory;
}

// Few distinct sizes, so that blocks are used again.
std::uint64_t block_capacity(std::uint64_t size) {
  constexpr std::uint64_t kLargeStep = 16 * kMiB;
  if (size <= kLargeStep) return std::max(std::bit_ceil(size), 256 * kKiB);
  return (size + kLargeStep - 1) / kLargeStep * kLargeStep;
}

MutableBytes writable(const std::shared_ptr<void>& memory, std::uint64_t size) {
  return {static_cast<std::uint8_t*>(memory.get()), size};
}

}  // namespace

Buffer map_file(const std::string& path) {
  // Non-blocking, so that opening a pipe returns.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file.valid() || fstat(file.number(), &status) != 0) {
    throw InputError("cannot be opened: {}", last_system_error());
  }
  if (!S_ISREG(status.st_mode)) throw InputError("is not a regular file");
  const auto size = static_cast<std::uint64_t>(status.st_size);
  return size > 0 && size <= kLargestCopied ? read_whole(file, size) : map_for_reading(file, size);
}

Buffer Spool::keep(Bytes bytes) {
  std::unique_lock lock(mutex_);
  if (bytes.size() > room_.size()) {
    const std::uint64_t size = std::max(bytes.size(), block_ ? 32 * kMiB : kMiB);
    block_ = map_temporary_file(size);
    room_ = writable(block_, size);
  }
  const MutableBytes place = room_.first(bytes.size());
  room_ = room_.subspan(bytes.size());
  const Buffer copy(as_bytes(place), block_);
  lock.unlock();
  std::copy_n(bytes.data(), bytes.size(), place.data());
  return copy;
}

Buffer Workspace::fill(std::uint64_t size, const std::function<void(MutableBytes)>& write) {
  std::shared_ptr<void> memory = borrow(size);
  if (!memory) memory = map_temporary_file(std::max<std::uint64_t>(size, 1));
  write(writable(memory, size));
  return {Bytes(memory.get(), size), memory};
}

Buffer Workspace::collect(std::uint64_t size, const ByteSource& source) {
  const std::shared_ptr<void> memory = borrow(size);
  // Appending to a file is much faster than writing through its mapping.
  if (!memory) return spool(source);
  return {Bytes(memory.get(), source(writable(memory, size))), memory};
}

Buffer Workspace::spool(const ByteSource& source) {
  const Descriptor file = unlinked_temporary_file();
  std::vector<std::uint8_t> chunk(kMiB);
  std::uint64_t size = 0;
  for (std::size_t count = chunk.size(); count == chunk.size(); size += count) {
    count = source(chunk);
    if (!write_all(file.number(), Bytes(chunk.data(), count))) fail_temporary_file();
  }
  try {
    return map_for_reading(file, size);
  } catch (const InputError&) {
    fail_temporary_file();
  }
}

std::shared_ptr<void> Workspace::borrow(std::uint64_t size) {
  // One large member must leave room for the images inside it.
  if (size > memory_bytes_ / 4 * 3) return nullptr;
  const Block block = take_block(size);
  if (!block.memory) return nullptr;
  return {block.memory.get(), [this, block](void* /*address*/) {
            const std::scoped_lock lock(mutex_);
            idle_.push_back(block);
          }};
}

Workspace::Block Workspace::take_block(std::uint64_t size) {
  const std::uint64_t capacity = block_capacity(size);
  const std::scoped_lock lock(mutex_);
  // The latest that is not far too large, since its start is likely still in the cache.
  const std::uint64_t largest = std::max(capacity, std::min(8 * capacity, 32 * kMiB));
  const auto fitting = std::ranges::find_if(idle_.rbegin(), idle_.rend(), [&](const Block& each) {
    return each.capacity >= capacity && each.capacity <= largest;
  });
  if (fitting != idle_.rend()) {
    Block block = *fitting;
    idle_.erase(std::next(fitting).base());
    return block;
  }
  while (held_bytes_ + capacity > memory_bytes_ && !idle_.empty()) {
    held_bytes_ -= idle_.front().capacity;
    idle_.erase(idle_.begin());
  }
  if (held_bytes_ + capacity > memory_bytes_) return {};
  Block block{map(capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1), capacity};
  if (block.memory) {
    madvise(block.memory.get(), capacity, MADV_HUGEPAGE);
    held_bytes_ += capacity;
  }
  return block;
}

}  // namespace gpuship
