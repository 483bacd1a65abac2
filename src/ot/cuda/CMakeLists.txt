target_sources(longgrain PRIVATE
  backend.cpp
  dense_tables.cpp
  device_cost.cpp
  device_dense_iterate.cpp
  device_epoch.cpp
  device_matrix.cpp
  open_stream.cpp
  solve.cpp
  strands.cpp)
