#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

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
};

// Gets the body as it comes, and ends the transfer by returning false.
using Sink = std::function<bool(std::string_view)>;

// One GET of an http or https address, from `offset` on. It follows redirects, but never from https
// to http, and credentials in the address go to its own host alone. Proxies and certificates come
// from the environment, as for curl. Safe to call from several threads.
Transfer download(const std::string& url, std::uint64_t offset, const Sink& sink);

}  // namespace gpuship::source
