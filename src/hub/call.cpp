#include "hub/call.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "hub/job.hpp"
#include "hub/numeric/arithmetic.hpp"

namespace longgrain::hub {

void check_call(const Call& call, const Job& job) {
  if (call.mode != Mode::kUpdate) return;
  if (!job.has_parameters) reject("this hub only sums, as it was given no parameters; use reduce");
  const int groups = std::ranges::max(job.groups) + 1;
  if (std::ssize(call.rules) < groups || std::ssize(call.rules) > kMaxTensors) {
    reject("the step has ", counted(std::ssize(call.rules), "rule"), ", but the tensors are in ",
           counted(groups, "group"));
  }
  for (const train::Rule& rule : call.rules) check_rule(rule);
}

}  // namespace longgrain::hub
