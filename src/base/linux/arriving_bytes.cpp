// The file is mapped without access, which is granted page by page. A fault in such a mapping
// sleeps a moment and tries again. Any other fault goes to whoever handled it before.
#include "base/arriving_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <mutex>

#include "base/limits.h"

namespace gpuship {
namespace {

constexpr std::uint64_t kArrivingBytes = 16 * kGiB;
constexpr std::uint64_t kGrantedAtOnce = kMiB;  // a multiple of any page size

// A signal's handler can reach nothing else.
struct Faults {
  std::array<std::atomic<std::uintptr_t>, 16> starts{};
  struct sigaction earlier_segv{};
  struct sigaction earlier_bus{};
} faults;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  const bool was_sent = info->si_code <= 0;
  const bool is_ours =
      !was_sent && std::ranges::any_of(faults.starts, [&](const std::uintptr_t start) {
        return start != 0 && address - start < kArrivingBytes;
      });
  const int saved = errno;
  if (is_ours) {
    const timespec moment{.tv_nsec = 2'000'000};
    nanosleep(&moment, nullptr);
  } else {
    sigaction(signal, signal == SIGBUS ? &faults.earlier_bus : &faults.earlier_segv, nullptr);
    if (was_sent) static_cast<void>(raise(signal));
  }
  errno = saved;
}

void catch_faults() {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &faults.earlier_segv);
  // For the moment between a file's being emptied and our hearing of it.
  sigaction(SIGBUS, &action, &faults.earlier_bus);
}

}  // namespace

ArrivingBytes::ArrivingBytes(const GrowingFile& file) {
  static std::once_flag once;
  std::call_once(once, catch_faults);
  void* start = mmap(nullptr, kArrivingBytes, PROT_NONE, MAP_SHARED,
                     static_cast<int>(file.descriptor().number()), 0);
  has_ended_ = true;
  if (start == MAP_FAILED) return;
  for (std::atomic<std::uintptr_t>& slot : faults.starts) {
    if (std::uintptr_t none = 0;
        slot.compare_exchange_strong(none, reinterpret_cast<std::uintptr_t>(start))) {
      start_ = static_cast<std::uint8_t*>(start);
      slot_ = &slot;
      has_ended_ = false;
      return;
    }
  }
  munmap(start, kArrivingBytes);
}

ArrivingBytes::~ArrivingBytes() {
  if (start_ == nullptr) return;
  *slot_ = 0;
  munmap(start_, kArrivingBytes);
}

Bytes ArrivingBytes::bytes() const {
  return {start_, start_ == nullptr ? 0 : kArrivingBytes};
}

void ArrivingBytes::on_size(std::uint64_t size) {
  if (size < size_ || size >= kArrivingBytes - kGrantedAtOnce) give_up();
  size_ = size;
  const std::uint64_t whole = round_down(size, kGrantedAtOnce);
  if (has_ended_ || whole == readable_) return;
  if (mprotect(start_ + readable_, whole - readable_, PROT_READ) != 0) give_up();
  readable_ = whole;
}

void ArrivingBytes::finish() {
  if (has_ended_) return;
  const std::uint64_t end = round_up(size_, static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)));
  fill_with_zeros(mprotect(start_, end, PROT_READ) == 0 ? end : 0);
}

void ArrivingBytes::give_up() {
  was_given_up_ = true;
  if (start_ != nullptr) fill_with_zeros(0);
}

void ArrivingBytes::fill_with_zeros(std::uint64_t from) {
  has_ended_ = true;
  // A reader would wait for ever.
  if (mmap(start_ + from, kArrivingBytes - from, PROT_READ,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED)
    std::abort();
}

}  // namespace gpuship
