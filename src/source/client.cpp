// No request is a HEAD or asks for a range from the end, since many servers get those wrong. Each
// attempt starts at the first URL, since a signed one that it redirects to expires.
#include "source/client.h"

#include <algorithm>
#include <ctime>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/splice.h"
#include "base/text.h"
#include "formats/codec/digest.h"
#include "source/libcurl.h"
#include "source/source.h"

namespace gpuship::source {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kRetries = 4;
constexpr std::chrono::seconds kLongestWait = 5min;
constexpr std::chrono::seconds kDocumentDeadline = 15min;
// A recompressed reply would spoil offsets and hashes.
constexpr const char* kAsItIs = "Accept-Encoding: identity";

std::optional<std::chrono::seconds> asked_wait(const Transfer& reply) {
  constexpr std::uint64_t kYear = 365ULL * 24 * 60 * 60;
  const std::string value = reply.header("retry-after");
  if (const auto seconds = parse_number(value))
    return std::chrono::seconds(std::min(*seconds, kYear));
  const std::time_t date = libcurl().getdate(value.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::chrono::seconds(std::max<std::time_t>(date - std::time(nullptr), 0));
}

// A file can change again within the second of its date.
std::string validator_of(const Transfer& reply) {
  std::string tag = reply.header("etag");
  if (!tag.empty() && !tag.starts_with("W/")) return tag;
  return reply.header("last-modified") == reply.header("date") ? "" : reply.header("last-modified");
}

bool ignore_body(std::string_view /*bytes*/) {
  return false;
}

}  // namespace

void refuse_other_hash(const RemoteFile& file, Bytes content) {
  std::map<std::string, std::string> actual;  // by algorithm
  for (const std::string& digest : file.one_of) {
    std::string& own = actual[digest.substr(0, digest.find(':'))];
    if (own.empty()) own = codec::digest_like(digest, content);
    if (own == digest) return;
  }
  if (!actual.empty()) throw InputError("{} has none of the hashes that are asked for", file.name);
}

Transfer Client::attempt(Request request, const Sink& sink) {
  if (network_.is_offline)
    throw InputError("{} is not in the cache, and --offline forbids fetching it",
                     request.url.shown());
  if (!request.access) request.access = [&](const Url& url) { return access_to(url, request.url); };
  Transfer reply = download(request, sink);
  if (reply.status == 401 && log_in(reply)) reply = download(request, sink);
  return reply;
}

void Client::before_retry(unsigned failures, const Transfer& attempt, const Url& url) const {
  // A signed URL may have run out before we got to it.
  const bool has_expired = attempt.outcome == Transfer::Outcome::forbidden &&
                           attempt.url.text != url.text && failures < 2;
  const bool may_mend = attempt.outcome == Transfer::Outcome::broken || has_expired;
  const bool is_shut_out = attempt.status == 401 || attempt.status == 403;
  if (!may_mend || failures > kRetries) {
    throw InputError("cannot fetch {}{}: {}{}", url.shown(),
                     may_mend ? " in " + counted(failures, "attempt") : "", attempt.cause,
                     is_shut_out ? "; " + how_to_log_in() : "");
  }
  const std::chrono::seconds asked = asked_wait(attempt).value_or(0s);
  const std::string wish =
      fmt::format("{} asks to wait {}", attempt.url.host,
                  counted(static_cast<std::uint64_t>(asked.count()), "second"));
  if (asked > kLongestWait) throw InputError("cannot fetch {}: {}", url.shown(), wish);
  if (asked > 2s) network_.say(wish);
  if (failures > 0)
    std::this_thread::sleep_for(
        std::max<std::chrono::milliseconds>(asked, 125ms * (1U << failures)));
}

Client::Document Client::get(Request request, std::uint64_t most_bytes) {
  request.deadline = kDocumentDeadline;
  for (unsigned failures = 1;; ++failures) {
    // A channel's index would take much of the memory.
    Spool spool;
    Splice body;
    const Transfer reply = attempt(request, [&](std::string_view more) {
      if (more.size() > most_bytes - body.size())
        throw InputError("{} is over the limit of {}", request.url.shown(),
                         human_bytes(most_bytes));
      body.add(body.size() < 8 * kMiB ? Buffer::holding(std::string(more))
                                      : spool.keep(Bytes(more)));
      return true;
    });
    if (reply.outcome == Transfer::Outcome::whole) {
      Workspace on_disk(0);
      return {reply, body.joined(on_disk)};
    }
    if (reply.outcome == Transfer::Outcome::absent || reply.outcome == Transfer::Outcome::forbidden)
      return {reply};
    before_retry(failures, reply, request.url);
  }
}

std::optional<std::uint64_t> Client::size_of(const Url& url) {
  const Transfer reply =
      attempt({.url = url, .headers = {kAsItIs, "Range: bytes=0-0"}}, ignore_body);
  return reply.status == 200 || reply.status == 206 ? reply.whole_size() : std::nullopt;
}

bool Client::is_unchanged(const Url& url, const std::string& condition) {
  return attempt({.url = url, .headers = {kAsItIs, condition}}, ignore_body).status == 304;
}

// One pass over a file, in as many attempts as it takes.
class Client::FileTransfer {
 public:
  FileTransfer(Client& client, const RemoteFile& file, const GrowingFile& part,
               std::uint64_t most_bytes, Progress& progress, const OnSize& on_size)
      : client_(client),
        file_(file),
        part_(part),
        most_bytes_(most_bytes),
        progress_(progress),
        on_size_(on_size),
        hasher_(file.digest),
        size_(part.size()),
        furthest_(size_) {
    if (size_ > 0) hasher_.add(read_file(part.path()).bytes());
    if (file.bytes) expect(*file.bytes);
    on_size_(size_, total_.value_or(0));
  }

  Fetched run() {
    bool resumes = true;
    for (unsigned failures = 0; size_ == 0 || size_ != total_;) {
      // Only a hash or a validator shows that two pieces are of one file.
      if (!resumes || (file_.digest.empty() && validator_.empty())) start_over();
      const std::uint64_t before = furthest_;
      Transfer reply = ask();
      if (refuses_range(reply, failures) && std::exchange(resumes, false)) continue;
      if (reply.outcome == Transfer::Outcome::whole) {
        if (size_ == total_.value_or(size_)) break;
        reply.outcome = Transfer::Outcome::broken;
        reply.cause = fmt::format("it ends after {} of {}", with_commas(size_),
                                  counted(total_.value_or(0), "byte"));
      }
      // An attempt that gets further than any before it is no failure.
      failures = furthest_ > before ? 0 : failures + 1;
      client_.before_retry(failures, reply, file_.url);
    }
    const char* header = validator_.starts_with('"') ? "If-None-Match: " : "If-Modified-Since: ";
    return {hasher_.finish(), validator_.empty() ? "" : header + validator_};
  }

  bool was_resumed() const { return was_resumed_; }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    part_.clear();
    throw InputError("{} {}", file_.url.shown(), cause);
  }

  [[noreturn]] void refuse_size() const {
    refuse(
        fmt::format("is over the limit of {}; --limit-file raises it", human_bytes(most_bytes_)));
  }

  void expect(std::uint64_t total) {
    if (total > most_bytes_) refuse_size();
    if (!total_) progress_.expect(total - std::min(furthest_, total));
    total_ = total;
  }

  // Some servers say so as if the file were gone. Behind a redirect, a signature may have run out.
  bool refuses_range(const Transfer& reply, unsigned failures) const {
    const bool may_have_expired = reply.url.text != file_.url.text && failures == 0;
    return reply.outcome == Transfer::Outcome::no_resume ||
           (size_ > 0 && (reply.status == 404 || (reply.status == 403 && !may_have_expired)));
  }

  void start_over() {
    part_.clear();
    hasher_ = codec::Hasher(file_.digest);
    on_size_(size_ = 0, total_.value_or(0));
  }

  Transfer ask() {
    Request request{.url = file_.url, .offset = size_, .headers = {kAsItIs}};
    if (size_ > 0 && !validator_.empty()) request.headers.push_back("If-Range: " + validator_);
    was_resumed_ = was_resumed_ || size_ > 0;
    request.accepts = [&](const Transfer& reply) {
      const std::optional<std::uint64_t> total = reply.whole_size();
      if (total && file_.bytes && total != file_.bytes)
        refuse(fmt::format("has {}, and should have {}", counted(*total, "byte"),
                           with_commas(*file_.bytes)));
      if (size_ > 0 && file_.digest.empty() && validator_of(reply) != validator_)
        refuse("changed while it was fetched");
      if (total) expect(*total);
      validator_ = validator_of(reply);
      return true;
    };
    return client_.attempt(request, [&](std::string_view more) {
      take(more);
      return true;
    });
  }

  void take(std::string_view more) {
    if (total_ && size_ + more.size() > *total_)
      refuse(fmt::format("is longer than the {} that it should have", counted(*total_, "byte")));
    if (size_ + more.size() > most_bytes_) refuse_size();
    const bool is_zip = file_.name.ends_with(".whl") || file_.name.ends_with(".conda");
    if (size_ == 0 && is_zip && !more.empty() && more.front() != 'P')
      refuse("is no zip; the server may have sent a page for logging in");
    if (!part_.append(Bytes(more))) {
      const std::string cause = last_system_error();
      part_.clear();
      throw CommandError("cannot write {}: {}", part_.path(), cause);
    }
    hasher_.add(Bytes(more));
    on_size_(size_ += more.size(), total_.value_or(0));
    if (size_ > furthest_) progress_.add_downloaded(size_ - std::exchange(furthest_, size_));
  }

  Client& client_;
  const RemoteFile& file_;
  const GrowingFile& part_;
  std::uint64_t most_bytes_;
  Progress& progress_;
  const OnSize& on_size_;
  codec::Hasher hasher_;
  std::uint64_t size_;
  std::uint64_t furthest_;
  std::optional<std::uint64_t> total_;
  std::string validator_;
  bool was_resumed_ = false;
};

Client::Fetched Client::fetch(const RemoteFile& file, const GrowingFile& part,
                              std::uint64_t most_bytes, Progress& progress, const OnSize& on_size) {
  if (file.digest.empty() || part.size() > file.bytes.value_or(most_bytes)) part.clear();
  progress.start_file(file.name);
  for (bool is_first = true;; is_first = false) {
    const bool had_some = part.size() > 0;
    FileTransfer transfer(*this, file, part, most_bytes, progress, on_size);
    Fetched fetched = transfer.run();
    if (file.digest.empty() || fetched.digest == file.digest) return fetched;
    part.clear();
    on_size(0, 0);
    // What an earlier attempt left may be what is wrong.
    if (!is_first || (!had_some && !transfer.was_resumed()))
      throw InputError("{} has the hash {}, and should have {}", file.url.shown(), fetched.digest,
                       file.digest);
  }
}

}  // namespace gpuship::source
