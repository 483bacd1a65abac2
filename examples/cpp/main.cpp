// Two depots supply three shops at the least total cost.
#include <exception>
#include <iostream>
#include <longgrain/ot/solve.hpp>
#include <vector>

int main() try {
  const std::vector<double> cost{2, 4, 5, 3, 1, 7};
  const std::vector<double> supply{30, 40};
  const std::vector<double> demand{20, 30, 20};

  const auto result = longgrain::ot::solve(longgrain::row_major(cost.data(), 2, 3), supply, demand);

  std::cout << to_string(result.summary.status) << ": cost " << result.value << '\n';
  const longgrain::ot::Plan& plan = result.plan;
  for (int depot = 0; depot < plan.rows; ++depot) {
    for (auto at = plan.row_start[depot]; at < plan.row_start[depot + 1]; ++at) {
      std::cout << "depot " << depot << " sends " << plan.mass[at] << " to shop " << plan.column[at]
                << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
