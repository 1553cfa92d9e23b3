#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "formats/archive/image_manifest.h"
#include "formats/archive/registry_text.h"

// Writes the documents of container images. All of it throws InputError.
namespace gpuship::archive {

struct NewLayer {
  Buffer blob;
  std::string diff_id;
};

struct ImageChange {
  ContainerImage image;                    // with the paths of its layers through any links
  std::map<std::size_t, NewLayer> layers;  // by their places
};

// Puts the layers in, with the digests and sizes of all that leads to them. What no image uses any
// more goes, and so does what attests an old digest. `changes` has every image.
void replace_layers(const std::vector<ImageChange>& changes, ImageFiles& files);

// An OCI layout, which `docker load` reads too, of what a registry has under `digest`. `blobs` has
// its documents and layers by digest; a manifest that is not among them is left out.
ImageFiles layout_of(const ImageReference& reference, const std::string& digest,
                     const std::map<std::string, Buffer>& blobs);

}  // namespace gpuship::archive
