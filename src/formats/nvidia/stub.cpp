#include "formats/nvidia/stub.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/limits.h"

namespace gpuship::nvidia {
namespace {

enum class Step : std::uint8_t { work, idle, prologue, call, trap };

struct Effects {
  bool works = false;
  bool traps = false;
  bool calls = false;
  bool conditional = false;

  void add(Step step, bool guarded) {
    works = works || step == Step::work;
    traps = traps || step == Step::trap;
    calls = calls || step == Step::call;
    // Orin's kernels all start with a branch around a run of barrier moves.
    conditional = (conditional || guarded) && step != Step::prologue;
  }
};

Body body_of(Effects effects, const std::vector<std::string_view>& callees) {
  if (effects.works || (effects.calls && callees.empty())) return Body::real;
  for (const std::string_view name : callees) {
    if (name != "vprintf" && name != "__assertfail") return Body::real;
    effects.traps = effects.traps || name == "__assertfail";
  }
  if (effects.traps && !effects.conditional) return Body::traps;
  return effects.traps || effects.calls ? Body::complains : Body::empty;
}

// From sm_70 an instruction has 16 bytes. The low 9 bits are its operation.
Step step_from_volta(std::uint64_t word, std::uint64_t second_word) {
  constexpr std::array<unsigned, 26> kIdle = {0x002 /*MOV*/,      0x005 /*CS2R*/,
                                              0x00c /*ISETP*/,    0x010 /*IADD3*/,
                                              0x011 /*LEA*/,      0x012 /*LOP3*/,
                                              0x024 /*IMAD*/,     0x031 /*HFMA2*/,
                                              0x035 /*IADD*/,     0x036 /*VIADD*/,
                                              0x082 /*UMOV*/,     0x090 /*UIADD3*/,
                                              0x0b9 /*ULDC*/,     0x118 /*NOP*/,
                                              0x119 /*S2R*/,      0x141 /*BSYNC*/,
                                              0x145 /*BSSY*/,     0x147 /*BRA*/,
                                              0x148 /*WARPSYNC*/, 0x14d /*EXIT*/,
                                              0x14e /*LEPC*/,     0x182 /*LDC*/,
                                              0x187 /*STL*/,      0x189 /*SHFL*/,
                                              0x1ac /*LDCU*/,     0x1c3 /*S2UR*/};
  const unsigned operation = word & 0x1FFU;
  // CS2R clears a register, or else reads a clock, and then waiting is the kernel's work.
  if (operation == 0x005 && ((second_word >> 8U) & 0xFFU) != 0xFF) return Step::work;
  if (operation == 0x155 || operation == 0x156) return Step::prologue;
  if (operation == 0x143) return Step::call;
  if (operation == 0x15c) return Step::trap;
  return std::ranges::binary_search(kIdle, operation) ? Step::idle : Step::work;
}

// Before that it has 8 bytes, with the operation at the top.
Step step_before_volta(std::uint64_t word) {
  constexpr std::array<unsigned, 17> kIdle = {0x010 /*MOV32I*/,
                                              0x1c0 /*IADD32I*/,
                                              0x366 /*ISETP*/,
                                              0x376 /*ISETP*/,
                                              0x4b6 /*ISETP*/,
                                              0x4c1 /*IADD*/,
                                              0x4c4 /*LOP*/,
                                              0x4c9 /*MOV*/,
                                              0x50b /*NOP*/,
                                              0x5b6 /*ISETP*/,
                                              0x5c4 /*LOP*/,
                                              0x5c9 /*MOV*/,
                                              0xe24 /*BRA*/,
                                              0xe27 /*PRET*/,
                                              0xe30 /*EXIT*/,
                                              0xef9 /*LDC*/,
                                              0xf0c /*S2R*/};
  constexpr unsigned kLocalStore = 0xef50;
  const auto operation = static_cast<unsigned>(word >> 52U);
  if (operation == 0xe20 || operation == 0xe22) return Step::call;
  if (operation == 0xe3a) return Step::trap;
  return std::ranges::binary_search(kIdle, operation) || ((word >> 48U) & 0xFFF8U) == kLocalStore
             ? Step::idle
             : Step::work;
}

Step ptx_step(std::string_view word) {
  constexpr std::array kIdle = {"mov", "cvta", "cvt", "add", "or", "setp", "bra", "ret", "exit"};
  const std::string_view operation = word.substr(0, word.find('.'));
  if (operation == "call") return Step::call;
  if (operation == "trap" || operation == "brkpt") return Step::trap;
  const bool idle = operation.empty() || std::ranges::count(kIdle, operation) > 0 ||
                    word.starts_with("ld.param") || word.starts_with("st.param") ||
                    word.starts_with("st.local");
  return idle ? Step::idle : Step::work;
}

// In "call.uni (retval0), vprintf, (param0, param1)".
std::string_view ptx_callee(std::span<const std::string_view> words) {
  const std::size_t at = words.size() > 1 && words[1] == "(" ? 5 : 1;
  return at < words.size() ? words[at] : "";
}

}  // namespace

Body machine_code_body(Bytes text, unsigned sm,
                       const std::function<std::vector<std::string_view>()>& callees) {
  constexpr unsigned kMaxwell = 50;
  constexpr unsigned kVolta = 70;
  constexpr unsigned kAlways = 7;
  if (text.size() > 2 * kKiB) return Body::real;
  if (sm < kMaxwell || text.empty()) return Body::unknown;
  const std::uint64_t size = sm < kVolta ? 8 : 16;
  Effects effects;
  for (std::uint64_t at = 0; text.holds(at, size) && !effects.works; at += size) {
    const auto word = text.read<std::uint64_t>(at, "an instruction");
    if (sm >= kVolta) {
      effects.add(step_from_volta(word, text.read<std::uint64_t>(at + 8, "an instruction")),
                  ((word >> 12U) & 7U) != kAlways);
    } else if (at % 32 != 0) {  // the others schedule the next three
      const bool branch_or_exit = (word >> 52U) == 0xe24 || (word >> 52U) == 0xe30;
      effects.add(step_before_volta(word), branch_or_exit && ((word >> 16U) & 7U) != kAlways);
    }
  }
  return body_of(effects,
                 effects.calls && !effects.works ? callees() : std::vector<std::string_view>());
}

Body ptx_body(const std::vector<std::vector<std::string_view>>& statements) {
  Effects effects;
  std::vector<std::string_view> callees;
  for (std::span<const std::string_view> words : statements) {
    while (words.size() > 1 && words[1] == ":") words = words.subspan(2);
    const bool guarded = words.size() > 2 && words[0] == "@";
    if (guarded) words = words.subspan(words[1] == "!" ? 3 : 2);
    if (words.empty()) continue;
    const bool reads_clock =
        words.back().starts_with("%clock") || words.back().starts_with("%globaltimer");
    const Step step = reads_clock ? Step::work : ptx_step(words[0]);
    effects.add(step, guarded);
    if (step == Step::call) callees.push_back(ptx_callee(words));
  }
  return body_of(effects, callees);
}

}  // namespace gpuship::nvidia
