target_sources(longgrain PRIVATE
  block.cpp
  net/frame.cpp
  net/secret.cpp)
longgrain_use_boost(net/secret.cpp)
