#include "compat/machine/nvidia_cards.h"

#include <array>

#include "base/child.h"
#include "base/error.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace gpuship::machine {
namespace {

// NVML's functions return 0 for success. Old drivers lack some.
class Nvml {
 public:
  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    constexpr int kFunctionNotFound = 13;
    auto* function = library_.function<int(Arguments...)>(name);
    return function != nullptr ? function(arguments...) : kFunctionNotFound;
  }

  template <typename... Arguments>
  std::string text(const char* name, Arguments... arguments) const {
    std::array<char, 128> room{};
    call(name, arguments..., room.data(), static_cast<unsigned>(room.size() - 1));
    return room.data();
  }

  bool is_there() const { return library_.function<int()>("nvmlInit_v2") != nullptr; }

 private:
  static SharedLibrary open() {
    if (!kOnWindows) return SharedLibrary("libnvidia-ml.so.1");
    // Older drivers keep it out of System32.
    const SharedLibrary usual("nvml.dll");
    const std::optional<std::string> programs = path_variable("ProgramW6432");
    return usual.function<int()>("nvmlInit_v2") != nullptr || !programs
               ? usual
               : SharedLibrary(*programs + "/NVIDIA Corporation/NVSMI/nvml.dll");
  }

  SharedLibrary library_ = open();
};

NvidiaCard read_card(const Nvml& nvml, unsigned index) {
  void* handle = nullptr;
  int major = 0;
  int minor = 0;
  int status = nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &handle);
  if (status == 0) status = nvml.call("nvmlDeviceGetCudaComputeCapability", handle, &major, &minor);
  if (status != 0 || major < 1 || minor < 0)
    throw CommandError("NVML gives no compute capability for GPU {} (error {})", index, status);
  NvidiaCard card{.name = nvml.text("nvmlDeviceGetName", handle),
                  .sm = (static_cast<unsigned>(major) * 10) + static_cast<unsigned>(minor),
                  .driver = nvml.text("nvmlSystemGetDriverVersion")};
  if (unsigned number = 0; nvml.call("nvmlDeviceGetArchitecture", handle, &number) == 0)
    card.architecture = number;
  if (int number = 0; nvml.call("nvmlSystemGetCudaDriverVersion_v2", &number) == 0 && number > 0)
    card.cuda = {static_cast<unsigned>(number / 1000), static_cast<unsigned>(number % 1000 / 10)};
  return card;
}

std::vector<NvidiaCard> ask_nvml(std::vector<std::string>& failures) {
  const Nvml nvml;
  unsigned count = 0;
  int status = nvml.call("nvmlInit_v2");
  if (status == 0) status = nvml.call("nvmlDeviceGetCount_v2", &count);
  std::vector<NvidiaCard> cards;
  for (unsigned index = 0; status == 0 && index < count; ++index)
    cards.push_back(read_card(nvml, index));
  if (!nvml.is_there()) {
    failures.emplace_back("NVML cannot be loaded");
  } else if (cards.empty()) {
    failures.push_back(status == 0 ? "NVML lists none"
                                   : fmt::format("NVML gives error {}", status));
  }
  return cards;
}

NvidiaCard parse_line(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, ",");
  const auto capability =
      fields.size() < 3 ? std::nullopt : Version::parse(trim(fields[fields.size() - 2]));
  if (!capability) throw CommandError("nvidia-smi gives no compute capability in \"{}\"", line);
  return {.name = std::string(trim(fields.front())),
          .sm = (capability->major * 10) + capability->minor,
          .driver = std::string(trim(fields.back()))};
}

std::vector<NvidiaCard> ask_nvidia_smi(std::vector<std::string>& failures) {
  const std::optional<ChildResult> result = run_child(
      {"nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"},
      std::chrono::seconds(30));
  std::vector<NvidiaCard> cards;
  if (!result) {
    failures.emplace_back("nvidia-smi is not on PATH");
    return cards;
  }
  if (result->succeeded()) {
    for (const std::string_view line : split(result->output, "\r\n")) {
      if (!line.starts_with("WARNING")) cards.push_back(parse_line(line));
    }
  }
  const std::string said(trim(result->output + result->errors));
  if (cards.empty()) {
    failures.push_back(said.empty()
                           ? "nvidia-smi gives no answer"
                           : fmt::format("nvidia-smi says \"{}\"", split(said, "\r\n").front()));
  }
  return cards;
}

}  // namespace

std::vector<NvidiaCard> nvidia_cards(std::vector<std::string>& failures) {
  std::vector<NvidiaCard> cards = ask_nvml(failures);
  if (cards.empty()) return ask_nvidia_smi(failures);
  return cards;
}

}  // namespace gpuship::machine
