target_sources(longgrain PRIVATE
  infer_network.cpp
  racks.cpp)
