#include "hub/net/frame.hpp"

#include <utility>

#include "base/text.hpp"
#include "hub/little_endian.hpp"

namespace longgrain::hub {
namespace {

// The frame that a header announces, with room for its payload.
Frame decode_header(const std::byte* header, std::size_t max_payload) {
  const auto version = load_little<std::uint16_t>(header);
  const auto kind = load_little<std::uint16_t>(header + 2);
  const auto size = load_little<std::uint32_t>(header + 4);
  Frame frame;
  frame.epoch = load_little<std::uint32_t>(header + 8);
  frame.chunk = load_little<std::uint32_t>(header + 12);
  frame.round = load_little<std::int64_t>(header + 16);
  frame.count = load_little<std::int64_t>(header + 24);
  if (version != kProtocolVersion) {
    throw ProtocolError(concat("a frame is of version ", version, ", not ", kProtocolVersion));
  }
  if (kind >= kKinds) throw ProtocolError(concat("a frame is of the unknown kind ", kind));
  if (frame.round < 0 || frame.count < 0) {
    throw ProtocolError("a frame has a negative round or count");
  }
  if (size > max_payload) {
    throw ProtocolError(concat("a frame has ", size, " bytes, but the limit is ", max_payload));
  }
  frame.kind = static_cast<Kind>(kind);
  frame.payload = Block(size);
  return frame;
}

}  // namespace

std::array<std::byte, kHeaderBytes> encode_header(const Frame& frame) {
  if (!std::in_range<std::uint32_t>(frame.payload.size())) {
    throw std::length_error(concat("no frame can hold ", frame.payload.size(), " bytes"));
  }
  std::array<std::byte, kHeaderBytes> header{};
  store_little(header.data(), kProtocolVersion);
  store_little(&header[2], static_cast<std::uint16_t>(frame.kind));
  store_little(&header[4], static_cast<std::uint32_t>(frame.payload.size()));
  store_little(&header[8], frame.epoch);
  store_little(&header[12], frame.chunk);
  store_little(&header[16], frame.round);
  store_little(&header[24], frame.count);
  return header;
}

std::span<std::byte> FrameReader::space() {
  if (filled_ < kHeaderBytes) return std::span(header_).subspan(filled_);
  return std::span(frame_.payload.data(), frame_.payload.size()).subspan(filled_ - kHeaderBytes);
}

std::optional<Frame> FrameReader::advance(std::size_t bytes) {
  if (filled_ < kHeaderBytes && filled_ + bytes == kHeaderBytes) {
    frame_ = decode_header(header_.data(), max_payload_);
  }
  filled_ += bytes;
  if (filled_ < kHeaderBytes + frame_.payload.size()) return std::nullopt;
  filled_ = 0;
  return std::exchange(frame_, {});
}

}  // namespace longgrain::hub
