#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/url.h"

namespace gpuship::source {

// How one attempt at a download ended.
struct Transfer {
  enum class Outcome : std::uint8_t {
    whole,
    absent,     // 404 or 410
    forbidden,  // 403
    no_resume,  // the server cannot start at the offset
    refused,    // another attempt would end the same
    broken,     // another attempt may do better
  };
  Outcome outcome = Outcome::whole;
  std::string cause;

  // Of the last reply.
  Url url;
  unsigned status = 0;
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string authorization;                   // that it was asked with

  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
  // Of all of the file, if the reply tells.
  std::optional<std::uint64_t> whole_size() const;
};

// How to speak to one host. What is not set comes from the environment, as for curl.
struct Access {
  std::string authorization;
  std::optional<std::string> certificates;  // a file or a folder
  std::optional<std::string> client_certificate;
  std::optional<std::string> client_key;
  std::optional<std::string> proxy;  // empty for none
  bool is_unverified = false;
};

struct Request {
  Url url;
  std::uint64_t offset = 0;
  std::vector<std::string> headers;
  std::optional<std::string> form;  // makes it a POST, which follows no redirect
  std::chrono::seconds deadline = std::chrono::hours(12);
  // Asked for each host on the way. It may throw.
  std::function<Access(const Url&)> access;
  // Sees the reply before its body, and ends the transfer by returning false.
  std::function<bool(const Transfer&)> accepts;
};

// Gets the body as it comes, and ends the transfer by returning false.
using Sink = std::function<bool(std::string_view)>;

// One attempt. It follows redirects, but never from https to http, and credentials in the address
// go to its own host alone. Safe to call from several threads.
Transfer download(const Request& request, const Sink& sink);

}  // namespace gpuship::source
