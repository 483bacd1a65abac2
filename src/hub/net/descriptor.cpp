#include "hub/net/descriptor.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <mutex>
#include <string_view>
#include <system_error>
#include <unordered_set>

#include "base/text.hpp"

namespace longgrain::hub {
namespace {

// Enough to keep a link busy between wake-ups, and so little that frames wait in our own queue.
constexpr int kUnsentBytes = 128 << 10;

// BBR paces each connection at the share that it last had. A step's connections share links and
// come and go within milliseconds, so that would leave a link idle. Any other choice is kept.
void avoid_pacing([[maybe_unused]] int socket) {
#ifdef __linux__
  std::array<char, 16> name{};
  socklen_t size = name.size() - 1;
  if (getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name.data(), &size) != 0) return;
  if (!std::string_view(name.data()).starts_with("bbr")) return;
  for (const std::string_view other : {"cubic", "reno"}) {  // Any user may have the second.
    if (setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, other.data(), other.size()) == 0) return;
  }
#endif
}

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

// Every open socket. The lock is held while one opens or closes, and across a fork.
struct Registry {
  std::mutex mutex;
  std::unordered_set<int> numbers;
  int stand_in = ::open("/dev/null", O_RDONLY | O_CLOEXEC);

  // The numbers stay taken, so that the child cannot later close something else by them.
  void disown() {
    for (const int number : numbers) {
      if (dup2(stand_in, number) < 0) close(number);
      fcntl(number, F_SETFD, FD_CLOEXEC);
    }
    mutex.unlock();
  }
};

Registry& registry() {
  static Registry* const sockets = [] {
    auto* made = new Registry;
    pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
                   [] { registry().disown(); });
    return made;
  }();
  return *sockets;
}

#ifdef SOCK_CLOEXEC
int make_socket(int family, int type) {
  return socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int accept_socket(int listener, Endpoint& peer) {
  return accept4(listener, peer.raw(), &peer.size, SOCK_CLOEXEC | SOCK_NONBLOCK);
}
#else
int with_flags(int number) {
  if (number < 0) return number;
  fcntl(number, F_SETFD, FD_CLOEXEC);
  fcntl(number, F_SETFL, O_NONBLOCK);
  return number;
}

int make_socket(int family, int type) { return with_flags(socket(family, type, 0)); }

int accept_socket(int listener, Endpoint& peer) {
  return with_flags(accept(listener, peer.raw(), &peer.size));
}
#endif

}  // namespace

Endpoint endpoint_of(const Address& address) {
  Endpoint endpoint;
  auto* four = reinterpret_cast<sockaddr_in*>(&endpoint.storage);
  auto* six = reinterpret_cast<sockaddr_in6*>(&endpoint.storage);
  if (inet_pton(AF_INET, address.ip.c_str(), &four->sin_addr) == 1) {
    four->sin_family = AF_INET;
    four->sin_port = htons(address.port);
    endpoint.size = sizeof(sockaddr_in);
  } else if (inet_pton(AF_INET6, address.ip.c_str(), &six->sin6_addr) == 1) {
    six->sin6_family = AF_INET6;
    six->sin6_port = htons(address.port);
    endpoint.size = sizeof(sockaddr_in6);
  } else {
    reject("'", address.ip, "' is not a numeric address");
  }
  return endpoint;
}

Address address_of(const sockaddr* raw) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (raw->sa_family == AF_INET) {
    const auto* four = reinterpret_cast<const sockaddr_in*>(raw);
    return {inet_ntop(AF_INET, &four->sin_addr, text.data(), text.size()), ntohs(four->sin_port)};
  }
  if (raw->sa_family == AF_INET6) {
    const auto* six = reinterpret_cast<const sockaddr_in6*>(raw);
    return {inet_ntop(AF_INET6, &six->sin6_addr, text.data(), text.size()), ntohs(six->sin6_port)};
  }
  return {};
}

std::string describe(const Address& address) {
  const bool four = address.ip.find(':') == std::string::npos;
  return four ? concat(address.ip, ":", address.port) : concat("[", address.ip, "]:", address.port);
}

Descriptor::Descriptor(int number) : number_(number) { registry().numbers.insert(number); }

Descriptor::~Descriptor() {
  if (number_ < 0) return;
  const std::scoped_lock lock(registry().mutex);
  registry().numbers.erase(number_);
  close(number_);
}

Descriptor Descriptor::open(int family, int type) {
  const std::scoped_lock lock(registry().mutex);
  const int number = make_socket(family, type);
  if (number < 0) fail(errno, "cannot open a socket");
  return Descriptor(number);
}

Descriptor Descriptor::listen(const std::string& ip) {
  Endpoint endpoint = endpoint_of({ip, 0});
  const std::string failure = "cannot listen on " + ip;
  Descriptor socket = open(endpoint.storage.ss_family, SOCK_STREAM);
  if (bind(socket.number_, endpoint.raw(), endpoint.size) != 0 ||
      ::listen(socket.number_, SOMAXCONN) != 0) {
    fail(errno, failure);
  }
  return socket;
}

Descriptor Descriptor::connect(const Address& address) {
  Endpoint endpoint = endpoint_of(address);
  Descriptor socket = open(endpoint.storage.ss_family, SOCK_STREAM);
  if (::connect(socket.number_, endpoint.raw(), endpoint.size) != 0 && errno != EINPROGRESS) {
    throw std::system_error(errno, std::generic_category());
  }
  return socket;
}

Address Descriptor::local_address() const {
  Endpoint endpoint;
  if (getsockname(number_, endpoint.raw(), &endpoint.size) != 0) fail(errno, "getsockname");
  return address_of(endpoint.raw());
}

Descriptor Descriptor::accept(Address& peer) const {
  const std::scoped_lock lock(registry().mutex);
  Endpoint endpoint;
  const int number = accept_socket(number_, endpoint);
  if (number < 0) {
    const int error = errno;
    if (error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM) {
      fail(error, "cannot accept a connection");
    }
    return {};
  }
  peer = address_of(endpoint.raw());
  return Descriptor(number);
}

void Descriptor::tune([[maybe_unused]] double stall_seconds) const {
  const auto set = [&](int option, int value) {
    setsockopt(number_, IPPROTO_TCP, option, &value, sizeof value);
  };
  set(TCP_NODELAY, 1);
  set(TCP_NOTSENT_LOWAT, kUnsentBytes);
  avoid_pacing(number_);
#ifdef TCP_USER_TIMEOUT
  set(TCP_USER_TIMEOUT, static_cast<int>(std::ceil(std::clamp(stall_seconds, 0.0, 1e6) * 1000)));
#endif
}

double Descriptor::round_trip() const {
#ifdef __linux__
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(number_, IPPROTO_TCP, TCP_INFO, &info, &size) == 0) return 1e-6 * info.tcpi_rtt;
#endif
  return 0;
}

std::size_t Descriptor::unacknowledged() const {
  int bytes = 0;
  return ioctl(number_, TIOCOUTQ, &bytes) == 0 ? bytes : 0;
}

std::span<std::byte> Descriptor::receive(std::span<std::byte> space) const {
  const ssize_t count = recv(number_, space.data(), space.size(), 0);
  if (count > 0) return space.subspan(count);
  const int error = count == 0 ? 0 : errno;
  if (would_block(error)) return space;
  throw std::runtime_error(describe_end(error));
}

void Descriptor::send(std::span<const std::byte> few_bytes) const {
  const ssize_t count = ::send(number_, few_bytes.data(), few_bytes.size(), MSG_NOSIGNAL);
  if (std::cmp_equal(count, few_bytes.size())) return;
  const int error = count < 0 ? errno : ENOBUFS;
  throw std::runtime_error(describe_end(error));
}

bool would_block(int error) { return error == EAGAIN || error == EINTR; }

std::string describe_end(int error) {
  if (error == 0 || error == ECONNRESET || error == EPIPE) return "the peer closed the connection";
  if (error == ETIMEDOUT) return "the peer stopped taking what was sent";
  return std::generic_category().message(error);
}

}  // namespace longgrain::hub
