#include "hub/messages.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "hub/job.hpp"
#include "hub/net/frame.hpp"

namespace longgrain::hub {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers travel as they lie in memory");

template <class T, class... Any>
constexpr bool kOneOf = (std::is_same_v<T, Any> || ...);

// Each type's fields, listed once for writing and for reading.
// clang-format off
void fields(auto& io, Address& x) { io(x.ip, x.port); }
void fields(auto& io, JobOptions& x) {
  io(x.workers, x.servers, x.timeout, x.patience, x.chunk_bytes, x.wire, x.fixed_order, x.replicate,
     x.backup_workers, x.probe);
}
void fields(auto& io, Job& x) { io(x.options, x.precision, x.has_parameters, x.sizes, x.groups); }
void fields(auto& io, Card& x) {
  io(x.id, x.worker, x.rank, x.host, x.addresses, x.threads, x.given_rack, x.since, x.retiring,
     x.rack, x.bandwidth);
}
void fields(auto& io, View& x) {
  io(x.founder, x.epoch, x.round, x.steps, x.stripes, x.surveying, x.members);
}
void fields(auto& io, train::Sgd& x) {
  io(x.lr, x.momentum, x.dampening, x.weight_decay, x.nesterov, x.maximize);
}
void fields(auto& io, train::Adam& x) {
  io(x.lr, x.beta1, x.beta2, x.eps, x.weight_decay, x.decoupled, x.maximize, x.window);
}
void fields(auto& io, Knock& x) { io(x.card, x.job); }
void fields(auto& io, Waiting& x) { io(x.running, x.reason); }
void fields(auto& io, Refuse& x) { io(x.misuse, x.reason); }
void fields(auto& io, Install& x) { io(x.view, x.job); }
void fields(auto& io, Ballot& x) { io(x.number, x.proposer); }
void fields(auto& io, Standing& x) { io(x.round, x.steps, x.leaving, x.suspects); }
void fields(auto& io, Prepare& x) { io(x.ballot); }
void fields(auto& io, Accept& x) { io(x.ballot, x.view); }
void fields(auto& io, Promise& x) { io(x.ballot, x.standing, x.accepted); }
void fields(auto& io, Accepted& x) { io(x.ballot); }
void fields(auto& io, Call& x) { io(x.mode, x.rules, x.offered_steps); }
void fields(auto& io, Ready& x) { io(x.round, x.call, x.skipped); }
void fields(auto& io, Plan& x) { io(x.round, x.steps, x.call, x.roster); }
void fields(auto& io, Prepared& x) { io(x.round); }
void fields(auto& io, Commit& x) { io(x.round, x.late_seconds); }
void fields(auto& io, Saved& x) { io(x.path, x.steps); }
void fields(auto& io, Notice& x) { io(x.text, x.dropped); }
void fields(auto& io, Exchange& x) { io(x.serial, x.partner, x.bytes, x.repeats); }
void fields(auto& io, Exchanged& x) { io(x.serial, x.seconds); }
// clang-format on

constexpr Wire last(Wire /*type*/) { return Wire::kBfloat16; }
constexpr Precision last(Precision /*type*/) { return Precision::kFloat64; }
constexpr Mode last(Mode /*type*/) { return Mode::kRestore; }
constexpr bool last(bool /*type*/) { return true; }

class Writer {
 public:
  void operator()(auto&... values) { (put(values), ...); }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  void put(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      fields(*this, value);
    }
  }
  void put(std::string& text) {
    put_as<std::uint32_t>(text.size());
    bytes_ += text;
  }
  template <class T>
  void put(std::vector<T>& values) {
    put_as<std::uint32_t>(values.size());
    for (T& value : values) put(value);
  }
  template <class T>
  void put(std::optional<T>& value) {
    put_as<bool>(value.has_value());
    if (value) put(*value);
  }
  template <class... Ts>
  void put(std::variant<Ts...>& value) {
    put_as<std::uint8_t>(value.index());
    std::visit([this](auto& held) { this->put(held); }, value);
  }
  template <class T>
  void put_as(auto number) {
    auto narrow = static_cast<T>(number);
    put(narrow);
  }

  std::string bytes_;
};

void require(bool holds, const char* what) {
  if (!holds) throw ProtocolError(std::string("a malformed message: ") + what);
}

void check(const Card& card) {
  require(card.id != 0 && card.rank >= 0 && card.rack >= 0, "a member's numbers");
  require(card.threads >= 1 && card.threads <= kMaxThreads, "a member's threads");
  require(!card.addresses.empty() && card.addresses.size() <= kMaxThreads, "a member's addresses");
  require(std::isfinite(card.bandwidth) && card.bandwidth >= 0, "a member's bandwidth");
}

void check(const View& view) {
  require(view.epoch > 0 && view.round >= 0 && view.steps >= 0, "a view's numbers");
  require(view.stripes >= 1 && view.stripes <= kMaxThreads, "a view's stripes");
  require(view.members.size() <= kMaxMembers, "too many members");
}

void check(const Job& job) {
  try {
    check_job(job);
  } catch (const std::invalid_argument& error) {
    require(false, error.what());
  }
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}
  void operator()(auto&... values) { (get(values), ...); }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      const auto number = next<std::uint8_t>();
      require(number <= static_cast<std::uint8_t>(last(T{})), "an unknown choice");
      value = static_cast<T>(number);
    } else if constexpr (std::is_scalar_v<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      fields(*this, value);
      if constexpr (kOneOf<T, Card, View, Job>) check(value);
    }
  }
  void get(std::string& text) {
    const auto bytes = take(next<std::uint32_t>());
    text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  template <class T>
  void get(std::vector<T>& values) {
    const auto size = next<std::uint32_t>();
    require(size <= kMaxTensors, "too long a list");
    while (values.size() < size) values.push_back(next<T>());
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) get(value.emplace());
  }
  template <class... Ts>
  void get(std::variant<Ts...>& value) {
    const std::size_t index = next<std::uint8_t>();
    require(index < sizeof...(Ts), "an unknown kind");
    std::size_t at = 0;
    ((at++ == index ? get(value.template emplace<Ts>()) : void()), ...);
  }
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }
  std::span<const std::byte> take(std::size_t size) {
    require(size <= rest_.size(), "it ends too soon");
    const auto taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  std::span<const std::byte> rest_;
};

std::string bytes_of(auto value) {
  Writer writer;
  writer(value);
  return writer.bytes();
}

}  // namespace

Block encode(Message message) {
  const std::string bytes = bytes_of(std::move(message));
  Block block(bytes.size());
  std::ranges::copy(std::as_bytes(std::span(bytes)), block.data());
  return block;
}

Message decode(std::span<const std::byte> bytes) {
  Reader reader(bytes);
  Message message;
  reader(message);
  require(reader.at_end(), "it goes on past its end");
  return message;
}

bool same_call(const Call& a, const Call& b) { return bytes_of(a) == bytes_of(b); }

}  // namespace longgrain::hub
