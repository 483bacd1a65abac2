// Ranks the teams of a league from who beat whom, with a term of your own for each game.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <longgrain/sgd/engine.hpp>
#include <span>
#include <utility>
#include <vector>

namespace {

struct Game {
  std::int64_t winner;
  std::int64_t loser;
};

// Bradley and Terry's model: a game costs log(1 + exp(loser's strength - winner's strength)).
class Games : public longgrain::sgd::Terms {
 public:
  explicit Games(std::vector<Game> games) : games_(std::move(games)) {}

  [[nodiscard]] std::int64_t size() const override { return std::ssize(games_); }

  void variables(std::int64_t term, std::vector<std::int64_t>& out) const override {
    out.push_back(games_[term].winner);
    out.push_back(games_[term].loser);
  }

  [[nodiscard]] double value(std::int64_t /*term*/, std::span<const double> x) const override {
    return std::log1p(std::exp(x[1] - x[0]));
  }

  void gradient(std::int64_t /*term*/, std::span<const double> x,
                std::span<double> out) const override {
    out[1] = 1 / (1 + std::exp(x[0] - x[1]));
    out[0] = -out[1];
  }

 private:
  std::vector<Game> games_;
};

}  // namespace

int main() {
  // In each pairing, the team with the higher number wins three games of four.
  constexpr std::int64_t kTeams = 20;
  std::vector<Game> games;
  for (std::int64_t strong = 0; strong < kTeams; ++strong) {
    for (std::int64_t weak = 0; weak < strong; ++weak) {
      games.insert(games.end(), {{strong, weak}, {strong, weak}, {strong, weak}, {weak, strong}});
    }
  }

  std::vector<double> strength(kTeams);
  const longgrain::sgd::Report report = longgrain::sgd::minimize(Games(games), strength);
  std::cout << to_string(report.summary.status) << ": the teams are "
            << (std::ranges::is_sorted(strength) ? "in order" : "out of order") << " after "
            << report.summary.iterations << " epochs\n";
}
