// The built-in back end needs no setting up. With no GPU, every test fails and says why.
#include "harness.hpp"

namespace longgrain::testing {

void before_test() {}
void after_test() {}

}  // namespace longgrain::testing
