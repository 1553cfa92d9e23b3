#include "commands/triage/inputs.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/triage/junit.h"
#include "commands/triage/lines.h"
#include "commands/triage/meanings.h"
#include "commands/triage/scanner.h"
#include "commands/triage/unwrapper.h"
#include "formats/archive/zip.h"
#include "formats/codec/stream.h"
#include "source/source.h"

namespace gpuship::triage {
namespace {

using archive::ZipMember;

constexpr std::size_t kBlock = 64 * kKiB;
constexpr std::size_t kMagicBytes = 16;

ByteSource source_of(const Buffer& buffer, codec::StreamFormat format) {
  return [buffer, source = codec::open_stream(format, buffer.bytes())](MutableBytes out) {
    return source(out);
  };
}

// Each is opened when the one before it has ended.
ByteSource one_after_another(std::vector<std::function<ByteSource()>> parts) {
  return [parts = std::move(parts), next = std::size_t{0},
          current = ByteSource()](MutableBytes out) mutable {
    std::size_t filled = 0;
    while (filled < out.size() && (current || next < parts.size())) {
      if (!current) current = parts[next++]();
      filled += current(out.subspan(filled));
      if (filled < out.size()) current = nullptr;
    }
    return filled;
  };
}

// The 3 of "3_Build.txt".
std::optional<std::uint64_t> step_number(std::string_view name) {
  return parse_number(name.substr(0, name.find('_')));
}

// GitHub's zip has "0_build.txt" for each job, or a folder "build" with a file for each step, or
// both.
std::vector<Log> logs_in_zip(const std::string& path, const Buffer& file, const Limits& limits) {
  Budget budget(limits, file.bytes().size());
  std::vector<Log> logs;
  std::vector<std::string> whole_jobs;
  std::map<std::string, std::multimap<std::uint64_t, std::function<ByteSource()>>> steps;
  for (const ZipMember& member : archive::read_zip(file.bytes(), budget)) {
    budget.admit_file(member.size);
    const std::size_t slash = member.name.rfind('/');
    const std::string_view name = base_name(member.name);
    const auto open = [file, member] { return archive::open_zip_member(member); };
    if (slash != std::string_view::npos && step_number(name) && name.ends_with(".txt")) {
      steps[std::string(member.name.substr(0, slash))].emplace(step_number(name).value_or(0), open);
    } else if (slash == std::string_view::npos || name != "system.txt") {
      logs.push_back({NestedPath::of_member(path, member.name), open, true});
      whole_jobs.emplace_back(name.substr(name.find('_') + 1));
    }
  }
  for (const auto& [job, numbered] : steps) {
    if (std::ranges::count(whole_jobs, job + ".txt") > 0) continue;
    std::vector<std::function<ByteSource()>> parts;
    for (const auto& [number, open] : numbered) parts.push_back(open);
    logs.push_back(
        {NestedPath::of_member(path, job), [parts] { return one_after_another(parts); }, true});
  }
  if (logs.empty()) throw InputError("this zip is empty");
  return logs;
}

bool is_text(std::string_view start) {
  start = start.substr(0, 4 * kKiB);
  const auto odd = std::ranges::count_if(
      start, [](char c) { return c > 0 && c < ' ' && !is_space(c) && c != '\x1b' && c != '\b'; });
  return !start.starts_with(
             "\x7f"
             "ELF") &&
         static_cast<std::size_t>(odd) * 20 <= start.size();
}

// A NUL here and there is a program's output, and a run of them is the hole of a rotated log.
bool is_strewn_with_nuls(std::string_view start) {
  start = start.substr(0, 4 * kKiB);
  return split(start, {"\0", 1}).size() > 2 + (start.size() / 20);
}

// Returns the number of lines.
std::uint64_t read_lines(std::string_view start, const ByteSource& source,
                         const LineCutter::Visit& visit) {
  Unwrapper unwrapper(start, visit);
  LineCutter cutter(
      [&](std::uint64_t number, std::string_view piece) { unwrapper.add(number, piece); });
  cutter.add(start);
  std::vector<std::uint8_t> block(kBlock);
  for (std::size_t count = start.size(); count == kBlock;) {
    count = source(block);
    cutter.add(Bytes(block.data(), count).text());
  }
  const std::uint64_t lines = cutter.finish();
  unwrapper.finish();
  return lines;
}

// A decoder that fails has filled part of its room without saying how much, so it gets little at a
// time, and the fault is told only when what came before has been handed over.
ByteSource forgiving(ByteSource source, std::string& fault) {
  return [source = std::move(source), &fault](MutableBytes out) {
    constexpr std::size_t kPiece = 512;
    std::size_t filled = 0;
    try {
      for (std::size_t count = kPiece; fault.empty() && count == kPiece && filled < out.size();
           filled += count)
        count = source(out.subspan(filled, std::min(kPiece, out.size() - filled)));
    } catch (const InputError& error) {
      fault = error.what();
    }
    return filled;
  };
}

// Reading lines is many times slower than unpacking them, so the size is settled first.
void admit(const Log& log, const Budget& budget) {
  if (!log.packed) {
    if (const auto status = status_of(log.path)) budget.admit_file(status->bytes);
    return;
  }
  const ByteSource source = log.open();
  std::vector<std::uint8_t> block(kBlock);
  std::uint64_t total = 0;
  for (std::size_t count = kBlock; count == kBlock;) {
    try {
      count = source(block);
    } catch (const InputError&) {
      return;  // It is read as far as it goes.
    }
    budget.admit_file(total += count);
  }
}

// Returns why a packed log ends early, if it does.
std::string read_text(const Log& log, const Limits& limits,
                      const std::function<void(std::string_view, const ByteSource&)>& read) {
  std::string fault;
  std::uint64_t total = 0;
  const Budget budget(limits, 0);
  admit(log, budget);
  const ByteSource decoded = as_utf8(log.packed ? forgiving(log.open(), fault) : log.open());
  const ByteSource source = [&](MutableBytes out) {
    const std::size_t count = decoded(out);
    budget.admit_file(total += count);
    return count;
  };
  std::vector<std::uint8_t> block(kBlock);
  const std::string_view start = Bytes(block.data(), source(block)).text();
  if (start.empty() && !fault.empty()) throw InputError("{}", fault);
  if (!is_text(start)) throw InputError("it is no text");
  if (is_strewn_with_nuls(start)) throw InputError("{}", kNulInText);
  read(start, source);
  return fault;
}

}  // namespace

std::vector<Log> find_logs(const std::string& path, const Limits& limits) {
  if (const auto entries = source::files_in(path)) {
    std::vector<Log> logs;
    for (const FolderEntry& entry : *entries)
      logs.push_back({entry.path, [entry] { return source::open(entry.path); }});
    if (logs.empty()) throw InputError("this folder is empty");
    return logs;
  }
  const ByteSource rest = source::open(path);
  std::vector<std::uint8_t> head(kMagicBytes);
  head.resize(rest(head));
  const Buffer start = Buffer::holding(std::string(Bytes(head.data(), head.size()).text()));
  const auto whole = [start, rest] {
    return one_after_another({[start] { return source_of(start, codec::StreamFormat::stored); },
                              [rest] { return ByteSource(rest); }});
  };
  const std::optional<codec::StreamFormat> format = codec::stream_format(start.bytes());
  const bool zip = start.bytes().starts_with("PK\3\4") || start.bytes().starts_with("PK\5\6");
  if (!format && !zip) return {{path, whole}};
  const Buffer file = is_file(path) ? source::read_file(path) : Workspace::spool(whole());
  if (zip) return logs_in_zip(path, file, limits);
  return {{path,
           [file, format] { return source_of(file, format.value_or(codec::StreamFormat::stored)); },
           true}};
}

Trace read_log(const Log& log, const Reading& reading) {
  Trace trace{.path = log.path, .lists_passes = reading.one_of_several};
  const std::string fault =
      read_text(log, reading.limits, [&](std::string_view start, const ByteSource& rest) {
        if (is_junit(start)) {
          read_junit(start, rest, reading.rules, trace);
          return;
        }
        Scanner scanner(reading.rules, reading.passed, trace);
        trace.lines = read_lines(start, rest, [&](std::uint64_t number, std::string_view line) {
          scanner.add(number, line);
        });
        scanner.finish();
      });
  if (!fault.empty()) trace.truncation = fault;
  read_meanings(reading.rules, trace);
  return trace;
}

void read_passed(const Log& log, const Reading& reading, PassedLines& passed) {
  read_text(log, reading.limits, [&](std::string_view start, const ByteSource& rest) {
    std::string storage;
    read_lines(start, rest, [&](std::uint64_t number, std::string_view line) {
      passed.add(clean(number, line, storage).text);
    });
  });
}

}  // namespace gpuship::triage
