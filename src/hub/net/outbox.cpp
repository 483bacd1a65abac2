#include "hub/net/outbox.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <utility>

namespace longgrain::hub {

void Outbox::add(Frame frame) {
  entries_.push_back({encode_header(frame), std::move(frame.payload)});
  bytes_ += kHeaderBytes + entries_.back().payload.size();
}

Outbox::Written Outbox::write(const Descriptor& socket) {
  std::array<iovec, 128> pieces{};
  std::size_t count = 0;
  std::size_t offered = 0;
  std::size_t skip = written_;
  const auto offer = [&](std::span<std::byte> bytes) {
    const std::size_t done = std::min(skip, bytes.size());
    const std::size_t size = std::min(bytes.size() - done, kTurnBytes);
    skip -= done;
    if (size > 0) pieces[count++] = {bytes.data() + done, size};
    offered += size;
  };
  for (Entry& entry : entries_) {
    if (offered >= kTurnBytes || count + 2 > pieces.size()) break;
    offer(entry.header);
    offer({entry.payload.data(), entry.payload.size()});
  }

  msghdr message{};
  message.msg_iov = pieces.data();
  message.msg_iovlen = count;
  const ssize_t taken = sendmsg(socket.number(), &message, MSG_NOSIGNAL);
  if (taken < 0) return {0, errno};
  drop(taken);
  return {static_cast<std::size_t>(taken), std::cmp_less(taken, offered) ? EAGAIN : 0};
}

void Outbox::clear() { drop(bytes_); }

void Outbox::drop(std::size_t bytes) {
  bytes_ -= bytes;
  written_ += bytes;
  while (!entries_.empty() && written_ >= kHeaderBytes + entries_.front().payload.size()) {
    written_ -= kHeaderBytes + entries_.front().payload.size();
    entries_.pop_front();
  }
}

}  // namespace longgrain::hub
