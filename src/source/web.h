#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/python/index_page.h"
#include "source/client.h"
#include "source/settings.h"

namespace gpuship::source {

// A folder or a URL, that links are relative to.
struct Place {
  std::string folder;
  std::optional<Url> url;

  // Of an index or a channel, which its pages lie below. Throws InputError.
  static Place of(const std::string& address);
  Place below(const std::string& name) const;
  std::string shown() const { return url ? url->shown() : folder; }
};

// For package indexes, conda channels and plain URLs. A host gets the credentials that an index
// there was named with, or else those that netrc has for it.
class Web : public Client {
 public:
  Web(Settings settings, Network network);

  const Settings& settings() const { return settings_; }
  // A server's link never leads to a file on this machine. Throws InputError.
  RemoteFile file_of(const python::IndexFile& listed, const Place& base);

 private:
  Access access_to(const Url& url, const Url& first) override;
  std::string how_to_log_in() const override;

  Settings settings_;
  std::vector<Url> logins_;
  std::map<std::string, std::string> netrc_;  // by host; the default's is empty
};

// The Authorization for each host of a netrc file.
std::map<std::string, std::string> read_netrc(std::string_view text);

// Unless it is plain already. Throws InputError past `most_bytes`.
Buffer decompressed(const Buffer& body, std::uint64_t most_bytes);

}  // namespace gpuship::source
