#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/growing_file.h"
#include "base/progress.h"
#include "source/download.h"

namespace gpuship::source {

class Client;

// A file on a server, or one on this machine that stands among such files.
struct RemoteFile {
  std::string name;
  Client* client = nullptr;  // null for one on this machine
  Url url;
  std::string path;    // of that one
  std::string digest;  // that it must have, if any is known
  std::optional<std::uint64_t> bytes;
  std::vector<std::string> one_of;  // a requirement's hashes, where `digest` is of another kind
};

// By `one_of`. Throws InputError.
void refuse_other_hash(const RemoteFile& file, Bytes content);

// One line for the user, from any thread.
using Notice = std::function<void(const std::string&)>;

struct Network {
  bool is_offline = false;
  Notice say;
};

// Requests that are tried again for as long as that may help. A kind of server decides on the
// credentials. Safe to use from several threads. All of it throws InputError.
class Client {
 public:
  explicit Client(Network network) : network_(std::move(network)) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  virtual ~Client() = default;

  const Network& network() const { return network_; }

  struct Document {
    Transfer reply;  // whole, absent or forbidden
    Buffer body;
  };
  Document get(Request request, std::uint64_t most_bytes);

  // Nothing if the server does not tell.
  std::optional<std::uint64_t> size_of(const Url& url);
  // By the `condition` of an earlier fetch.
  bool is_unchanged(const Url& url, const std::string& condition);

  struct Fetched {
    std::string digest;
    std::string condition;  // empty if the server gave nothing to tell a change by
  };
  // Hears how much is there, and how much is expected, or 0.
  using OnSize = std::function<void(std::uint64_t size, std::uint64_t expected)>;
  // Completes `part`, which an earlier run may have begun, and verifies it.
  Fetched fetch(const RemoteFile& file, const GrowingFile& part, std::uint64_t most_bytes,
                Progress& progress, const OnSize& on_size);

 private:
  class FileTransfer;

  // For `url`, on the way from `first`.
  virtual Access access_to(const Url& url, const Url& first) = 0;
  // After a 401. True if there is something new to try.
  virtual bool log_in(const Transfer& /*refusal*/) { return false; }
  // Where credentials go, for one who has been refused.
  virtual std::string how_to_log_in() const = 0;

  Transfer attempt(Request request, const Sink& sink);
  // Waits, or gives up.
  void before_retry(unsigned failures, const Transfer& attempt, const Url& url) const;

  Network network_;
};

}  // namespace gpuship::source
