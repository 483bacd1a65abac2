// What a method gives the engine: a step for each term.
#pragma once

#include <vector>

#include "base/index.hpp"
#include "sgd/views.hpp"

namespace longgrain::sgd {

// Each part of the team calls these with its own number.
class Steps {
 public:
  // This many more terms follow those to step on, so that their data can be fetched early.
  static constexpr Index kLookahead = 8;

  Steps() = default;
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;
  virtual ~Steps() = default;

  virtual void take(const Index* terms, Index count, int part, const OwnView& view) = 0;
  virtual void take(const Index* terms, Index count, int part, const SharedView& view) = 0;
  virtual void take(const Index* terms, Index count, int part, const DeferredView& view) = 0;

  // Appends the variables that a term's step touches.
  virtual void variables(Index term, int part, std::vector<Index>& out) = 0;
};

// Compiles `Method::step(terms, part, view)`, which steps on terms[0], once for each view.
template <class Method, class Base = Steps>
class StepsOf : public Base {
 public:
  void take(const Index* terms, Index count, int part, const OwnView& view) final {
    take_all(terms, count, part, view);
  }
  void take(const Index* terms, Index count, int part, const SharedView& view) final {
    take_all(terms, count, part, view);
  }
  void take(const Index* terms, Index count, int part, const DeferredView& view) final {
    take_all(terms, count, part, view);
  }

 private:
  friend Method;
  StepsOf() = default;

  template <class View>
  void take_all(const Index* terms, Index count, int part, View view) {
    for (Index at = 0; at < count; ++at) static_cast<Method*>(this)->step(terms + at, part, view);
  }
};

}  // namespace longgrain::sgd
