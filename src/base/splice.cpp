#include "base/splice.h"

#include <algorithm>

#include "base/error.h"

namespace gpuship {

void Splice::add(const Buffer& buffer) {
  if (buffer.bytes().empty()) return;
  pieces_.push_back({size_, buffer.bytes().size(), buffer});
  size_ += buffer.bytes().size();
}

void Splice::add(const Splice& other) {
  for (const Piece& piece : other.pieces_)
    pieces_.push_back({size_ + piece.start, piece.length, piece.buffer});
  size_ += other.size_;
}

void Splice::add_zeros(std::uint64_t count) {
  if (count > 0) pieces_.push_back({size_, count});
  size_ += count;
}

Splice Splice::slice(std::uint64_t offset, std::uint64_t length) const {
  if (offset > size_ || length > size_ - offset)
    throw InputError("its parts overlap, or lie outside it, at offset {:#x}", offset);
  Splice part;
  if (length == 0) return part;
  for (auto piece = std::ranges::upper_bound(pieces_, offset, {}, &Piece::start) - 1;
       part.size_ < length; ++piece) {
    const std::uint64_t skip = offset + part.size_ - piece->start;
    const std::uint64_t take = std::min(piece->length - skip, length - part.size_);
    if (piece->buffer.bytes().empty()) {
      part.add_zeros(take);
    } else {
      part.add(piece->buffer.part(piece->buffer.bytes().slice(skip, take, "a piece")));
    }
  }
  return part;
}

Splice Splice::patched(const std::map<std::uint64_t, Splice>& patches) const {
  Splice result;
  for (const auto& [offset, patch] : patches) {
    result.add(slice(result.size_, offset - result.size_));
    result.add(patch);
  }
  result.add(slice(result.size_, size_ - result.size_));
  return result;
}

void Splice::for_each(const std::function<void(Bytes, std::uint64_t)>& visit) const {
  for (const Piece& piece : pieces_) visit(piece.buffer.bytes(), piece.length);
}

std::string Splice::text() const {
  std::string all;
  for_each([&](Bytes piece, std::uint64_t length) {
    piece.empty() ? all.append(length, '\0') : all.append(piece.text());
  });
  return all;
}

bool Splice::equals(Bytes other) const {
  return size_ == other.size() && std::ranges::all_of(pieces_, [&](const Piece& piece) {
           const std::string_view part = other.text().substr(piece.start, piece.length);
           return piece.buffer.bytes().empty()
                      ? part.find_first_not_of('\0') == std::string_view::npos
                      : part == piece.buffer.bytes().text();
         });
}

Buffer Splice::joined(Workspace& workspace) const {
  if (pieces_.size() == 1 && !pieces_.front().buffer.bytes().empty())
    return pieces_.front().buffer.part(pieces_.front().buffer.bytes().rebased());
  return workspace.fill(size_, [&](MutableBytes out) {
    for (const Piece& piece : pieces_) {
      const MutableBytes room = out.subspan(piece.start, piece.length);
      if (piece.buffer.bytes().empty()) {
        std::ranges::fill(room, 0);
      } else {
        std::copy_n(piece.buffer.bytes().data(), room.size(), room.data());
      }
    }
  });
}

}  // namespace gpuship
