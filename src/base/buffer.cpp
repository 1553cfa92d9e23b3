#include "base/buffer.h"

#include <algorithm>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/file_system.h"

namespace gpuship {
namespace {

Buffer map_for_reading(const Descriptor& file, std::uint64_t size) {
  if (size == 0) return {};
  const std::shared_ptr<void> memory = file.map(size, false);
  if (!memory) throw InputError("cannot be mapped into memory: {}", last_system_error());
  return {Bytes(memory.get(), size), memory};
}

// Each unmapping interrupts all of the process's cores, which costs more than to copy this much.
constexpr std::uint64_t kLargestCopied = 128 * kKiB;

Buffer read_whole(const Descriptor& file, std::uint64_t size) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would be filled twice
  const auto memory = std::make_shared_for_overwrite<std::uint8_t[]>(size);
  const std::optional<std::size_t> count = file.read({memory.get(), size});
  if (!count) throw InputError("cannot be read: {}", last_system_error());
  return {Bytes(memory.get(), *count), memory};
}

[[noreturn]] void fail_temporary_file() {
  const std::string cause = last_system_error();
  // It is no fault of the member that happened to need the room.
  throw BudgetError(
      fmt::format("cannot be unpacked into a temporary file in {}: {}; {} names the folder",
                  file_system::temporary_folder(), cause, file_system::kTemporaryVariable));
}

Descriptor unlinked_temporary_file() {
  Descriptor file(file_system::temporary_folder(), Descriptor::Mode::scratch);
  if (!file.valid()) fail_temporary_file();
  return file;
}

std::shared_ptr<void> map_temporary_file(std::uint64_t size) {
  const Descriptor file = unlinked_temporary_file();
  // Reserved first, since writing to a mapping on a full disk raises SIGBUS.
  std::shared_ptr<void> memory = file.reserve(size) ? file.map(size, true) : nullptr;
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
  const Descriptor file(path, Descriptor::Mode::read);
  const std::optional<FileStatus> status = file.valid() ? file.status() : std::nullopt;
  if (!status) throw InputError("cannot be opened: {}", last_system_error());
  if (status->kind != FileKind::file) throw InputError("is not a regular file");
  const std::uint64_t size = status->bytes;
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
    if (!file.write(Bytes(chunk.data(), count))) fail_temporary_file();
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
  Block block{map_memory(capacity), capacity};
  if (block.memory) held_bytes_ += capacity;
  return block;
}

}  // namespace gpuship
