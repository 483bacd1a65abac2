target_sources(longgrain PRIVATE
  backend.cpp
  batch.cpp
  dense_tables.cpp
  device_cost.cpp
  device_dense_iterate.cpp
  device_epoch.cpp
  device_matrix.cpp
  matching.cpp
  open_stream.cpp
  point_panels.cpp
  point_sets.cpp
  points.cpp
  solve.cpp
  staging.cpp
  strands.cpp)
