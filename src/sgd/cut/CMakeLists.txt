target_sources(longgrain PRIVATE
  branching.cpp
  cut.cpp
  graph.cpp
  max_flow.cpp
  moves.cpp
  pieces.cpp
  relaxation.cpp
  terms.cpp)
