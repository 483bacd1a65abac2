#include "hub/rendezvous.hpp"

#include <cstdlib>
#include <locale>
#include <sstream>

#include "base/text.hpp"
#include "hub/net/frame.hpp"
#include "hub/net/secret.hpp"

namespace longgrain::hub {
namespace {

constexpr std::size_t kPrefixDigits = 24;

std::string given_secret(const MemberOptions& options) {
  if (!options.secret.empty()) return options.secret;
  const char* secret = std::getenv("LONGGRAIN_SECRET");  // NOLINT(concurrency-mt-unsafe)
  return secret != nullptr ? secret : "";
}

std::string line_of(const Card& card) {
  const Address& address = card.addresses.front();
  return concat(card.id, " ", address.ip, " ", address.port, "\n");
}

}  // namespace

// Jobs that differ in name or in secret share no key.
Rendezvous::Rendezvous(const MemberOptions& options)
    : store_(options.store),
      secret_(given_secret(options)),
      prefix_(concat("v", kProtocolVersion, "-",
                     keyed_digest(secret_, "job " + options.job).substr(0, kPrefixDigits), "/")),
      store_keeps_secret_(secret_.empty()) {
  if (store_keeps_secret_) secret_ = store_->claim(prefix_ + "secret", random_secret());
}

void Rendezvous::sign_in(const Card& card) const {
  if (!card.worker) return;
  store_->set(card.rank == 0 ? prefix_ + "founder" : concat(prefix_, "rank/", card.rank),
              line_of(card));
}

std::vector<Contact> Rendezvous::contacts() const {
  std::vector<Contact> found;
  for (const char* key : {"founder", "view"}) {
    std::istringstream lines(store_->get(prefix_ + key).value_or(""));
    lines.imbue(std::locale::classic());
    Contact contact;
    while (found.size() <= kMaxMembers &&
           lines >> contact.id >> contact.address.ip >> contact.address.port) {
      found.push_back(contact);
    }
  }
  return found;
}

std::vector<int> Rendezvous::absent(int workers) const {
  std::vector<int> ranks;
  for (int rank = 1; rank < workers; ++rank) {
    if (!store_->get(concat(prefix_, "rank/", rank))) ranks.push_back(rank);
  }
  return ranks;
}

void Rendezvous::publish(const View& view) const {
  std::string lines;
  for (const Card& card : view.members) {
    if (!card.retiring) lines += line_of(card);
  }
  // A store may have started again, or let the key expire.
  if (store_keeps_secret_) store_->set(prefix_ + "secret", secret_);
  store_->set(prefix_ + "view", lines);
}

std::string Rendezvous::break_tie(const View& view, const std::string& side) const {
  return store_->claim(concat(prefix_, "tie/", view.founder, "/", view.epoch), side);
}

}  // namespace longgrain::hub
