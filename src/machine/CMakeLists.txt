target_sources(longgrain PRIVATE
  infer_network.cpp
  probe.cpp
  racks.cpp)
