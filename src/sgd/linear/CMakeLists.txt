target_sources(longgrain PRIVATE
  balance.cpp
  dual.cpp
  fit.cpp
  hogwild.cpp
  judge.cpp
  losses.cpp
  momentum.cpp
  newton.cpp
  online.cpp
  problem.cpp
  row_steps.cpp
  rows.cpp
  saga.cpp
  smoothed.cpp
  survey.cpp
  sweeper.cpp)
