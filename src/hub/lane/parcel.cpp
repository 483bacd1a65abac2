#include "hub/lane/parcel.hpp"

#include <algorithm>
#include <span>

namespace longgrain::hub {

void send_parcel(Links& links, const std::vector<int>& to, Kind kind, std::int64_t round,
                 const std::string& bytes) {
  std::span<const std::byte> rest = std::as_bytes(std::span(bytes));
  do {
    const std::size_t size = std::min(rest.size(), kPieceBytes);
    const Block piece = size > 0 ? Block(size) : Block();
    std::ranges::copy(rest.first(size), piece.data());
    rest = rest.subspan(size);
    for (const int place : to)
      links.send(place, frame_of(kind, round, 0, piece, std::ssize(bytes)));
  } while (!rest.empty());
}

void Parcel::add(const Frame& frame) {
  expect(!complete(), "a piece past the end of a parcel");
  if (size_ < 0) size_ = frame.count;
  expect(frame.count == size_ && size_ <= kMaxAttachmentBytes, "a parcel of the wrong size");
  expect(bytes_.size() + frame.payload.size() <= static_cast<std::size_t>(size_),
         "a piece past the end of a parcel");
  if (frame.payload.empty()) return;
  bytes_.append(reinterpret_cast<const char*>(frame.payload.data()), frame.payload.size());
}

}  // namespace longgrain::hub
