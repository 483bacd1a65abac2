// A regulariser of your own: h(X) = w sum X^3 / 3, which evens out a plan's largest entries.
#include <cmath>
#include <exception>
#include <iostream>
#include <longgrain/ot/solve.hpp>
#include <vector>

namespace {

class Cubic final : public longgrain::ot::ColumnRegulariser {
 public:
  explicit Cubic(double weight) : weight_(weight) {}

  [[nodiscard]] double value(Entries /*entries*/, std::span<const double> x) const override {
    double sum = 0;
    for (const double entry : x) sum += weight_ * entry * entry * entry / 3;
    return sum;
  }

  // The root of y + step w y^2 = x.
  void prox(Entries /*entries*/, std::span<double> x, double step) const override {
    for (double& entry : x) entry = 2 * entry / (1 + std::sqrt(1 + (4 * step * weight_ * entry)));
  }

  // z x - w x^3 / 3 is largest at x = sqrt(z / w).
  [[nodiscard]] double conjugate(Entries /*entries*/, std::span<const double> z) const override {
    double sum = 0;
    for (const double entry : z) sum += 2 * entry * std::sqrt(entry / weight_) / 3;
    return sum;
  }

 private:
  double weight_;
};

}  // namespace

int main() try {
  const std::vector<double> cost{0, 1, 1, 0};
  const Cubic cubic(8);
  longgrain::ot::Options options;
  options.reg = {&cubic};
  options.tol = 1e-12;

  const auto result =
      longgrain::ot::solve(longgrain::row_major(cost.data(), 2, 2), {}, {}, options);

  std::cout.precision(4);
  std::cout << to_string(result.summary.status) << ": plan";
  for (const double mass : result.plan.mass) std::cout << ' ' << mass;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
