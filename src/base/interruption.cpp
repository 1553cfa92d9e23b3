#include "base/interruption.h"

#include <atomic>
#include <csignal>

#include "base/error.h"

namespace gpuship {
namespace {

#ifdef _WIN32
constexpr std::array kSignals = {SIGINT, SIGTERM, SIGBREAK};
#else
constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
#endif

std::atomic<int> received;  // a handler can reach nothing but a global

void note(int signal) {
  received = signal;
  static_cast<void>(std::signal(signal, SIG_DFL));
}

}  // namespace

DeferredInterruption::DeferredInterruption() {
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    earlier_.at(index) = std::signal(kSignals.at(index), note);
    // As under nohup.
    if (earlier_.at(index) == SIG_IGN) static_cast<void>(std::signal(kSignals.at(index), SIG_IGN));
  }
}

DeferredInterruption::~DeferredInterruption() {
  for (std::size_t index = 0; index < kSignals.size(); ++index)
    static_cast<void>(std::signal(kSignals.at(index), earlier_.at(index)));
  if (received != 0) static_cast<void>(std::raise(received));
}

void stop_if_interrupted() {
  if (received != 0) throw CommandError("interrupted");
}

}  // namespace gpuship
