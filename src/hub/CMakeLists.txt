target_sources(longgrain PRIVATE
  block.cpp
  checkpoint.cpp
  file.cpp
  net/connection.cpp
  net/descriptor.cpp
  net/dial.cpp
  net/frame.cpp
  net/handshake.cpp
  net/interfaces.cpp
  net/listener.cpp
  net/loop.cpp
  net/outbox.cpp
  net/placement.cpp
  net/secret.cpp
  store.cpp)
longgrain_use_boost(checkpoint.cpp net/loop.cpp net/secret.cpp)
