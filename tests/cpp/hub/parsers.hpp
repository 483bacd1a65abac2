// What must hold of the frame and message parsers on any bytes. Each check throws std::logic_error
// if it does not. The tests and the fuzzer share these.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "hub/messages.hpp"
#include "hub/net/frame.hpp"

namespace longgrain::hub {

inline constexpr std::size_t kTrialPayload = 2000;

inline void insist(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

inline std::string text_of(const Block& block) {
  return {reinterpret_cast<const char*>(block.data()), block.size()};
}

inline std::string text_of(const Frame& frame) {
  const auto header = encode_header(frame);
  return std::string(reinterpret_cast<const char*>(header.data()), header.size()) +
         text_of(frame.payload);
}

// Returns why the bytes are refused, or nothing.
inline std::string check_message(std::string_view bytes) {
  // A copy of the exact size, so that the address sanitizer sees a read past the end.
  const std::vector<char> exact(bytes.begin(), bytes.end());
  try {
    insist(text_of(encode(decode(std::as_bytes(std::span(exact))))) == bytes,
           "a message is not written as it was read");
  } catch (const ProtocolError& error) {
    return error.what();
  }
  return {};
}

struct Reading {
  std::vector<std::string> frames;
  std::string refusal;

  bool operator==(const Reading&) const = default;
};

inline Reading read_in_pieces(std::string_view stream, std::size_t piece) {
  FrameReader reader(kTrialPayload);
  Reading reading;
  std::size_t begun = 0;
  try {
    for (std::size_t at = 0; at < stream.size();) {
      const std::span<std::byte> space = reader.space();
      insist(!space.empty() && space.size() <= kTrialPayload, "the space is past the limit");
      const std::size_t bytes = std::min({piece, space.size(), stream.size() - at});
      at += stream.copy(reinterpret_cast<char*>(space.data()), bytes, at);
      if (const auto frame = reader.advance(bytes)) {
        insist(static_cast<int>(frame->kind) < kKinds && frame->round >= 0 && frame->count >= 0,
               "a bad header passed");
        insist(reading.frames.emplace_back(text_of(*frame)) == stream.substr(begun, at - begun),
               "a frame is not written as it was read");
        begun = at;
      }
      insist(reader.inside_frame() == (at > begun), "a stall would be misjudged");
    }
  } catch (const ProtocolError& error) {
    reading.refusal = error.what();
  }
  return reading;
}

inline Reading check_stream(std::string_view stream) {
  Reading whole = read_in_pieces(stream, stream.size());
  insist(whole == read_in_pieces(stream, 1 + (stream.size() % 37)), "the cuts matter");
  for (const std::string& frame : whole.frames) check_message(frame.substr(kHeaderBytes));
  return whole;
}

// One of each kind, with no list empty and no option unset.
inline std::vector<Message> sample_messages() {
  const Card card{.id = 5, .rank = 1, .host = "node", .addresses = {{"127.0.0.1", 4000}}};
  const Job job{.sizes = {3, 70'000}, .groups = {0, 1}};
  const View view{.founder = 5, .epoch = 2, .members = {card, card}};
  const Ballot ballot{3, 5};
  const Standing standing{.suspects = {5, 6}};
  const Call call{.rules = {train::Sgd{}, train::Adam{}, train::MixOnly{}}, .offered_steps = 4};
  return {Heartbeat{},
          Knock{card, job},
          Waiting{true, "for worker 1"},
          Refuse{true, "another model"},
          Install{view, job},
          Renew{},
          Prepare{ballot},
          Promise{ballot, standing, Accept{ballot, view}},
          Accept{ballot, view},
          Accepted{ballot},
          Settled{},
          Leaving{},
          Ready{.round = 7, .call = call},
          Plan{.round = 7, .call = call, .roster = {0, 1}},
          Prepared{7},
          Commit{7, {0, 0.5}},
          Saved{"run.hub", 6},
          Notice{"a line", 5},
          Exchange{1, 2, 1000, 3},
          Exchanged{1, 0.25}};
}

// Each message bare, and in a frame between two others.
inline std::vector<std::string> sample_inputs() {
  const std::string empty = text_of(Frame{Kind::kProbe, 1, 2, 3, 4});
  std::vector<std::string> inputs;
  for (const Message& message : sample_messages()) {
    inputs.push_back(text_of(encode(message)));
    inputs.emplace_back(empty).append(text_of(Frame{.payload = encode(message)})).append(empty);
  }
  return inputs;
}

}  // namespace longgrain::hub
