target_sources(longgrain PRIVATE
  outcome.cpp
  sharded_cost.cpp
  shards.cpp
  solve_sharded.cpp)
