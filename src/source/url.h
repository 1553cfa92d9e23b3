#pragma once

#include <string>
#include <string_view>

namespace gpuship::source {

// An http or https address, as libcurl reads it.
struct Url {
  std::string text;  // without the user, the password and the fragment
  bool is_https = false;
  std::string host;
  std::string port;
  std::string path;
  std::string authorization;  // the header's value for its user and password, if it has any

  // For people: without the query or a conda token, which may be secrets.
  std::string shown() const;
  // Where credentials for `other` may go too: its host and port, or that host's upgrade to TLS.
  bool is_at(const Url& other) const;
  bool is_loopback() const;
  // An address that only a local network has.
  bool is_private() const;
  // Of a link or a redirect. Throws InputError.
  Url resolve(std::string_view link) const;
};

// The path that a file:// address, or a path itself, stands for.
std::string path_of_address(std::string_view address);
bool is_web_address(std::string_view text);

// As a person pastes it, perhaps with a bare @ in the password. Throws InputError, with a message
// that has no part of the text.
Url parse_url(std::string_view typed);

// What can be shown of such text, even if it is no sound URL.
std::string shown_address(std::string_view typed);

std::string basic_authorization(std::string_view user, std::string_view password);

}  // namespace gpuship::source
