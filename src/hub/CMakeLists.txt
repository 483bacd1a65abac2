target_sources(longgrain PRIVATE
  block.cpp
  checkpoint.cpp
  chunks.cpp
  file.cpp
  layout.cpp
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
  numeric/arithmetic.cpp
  numeric/kernels/reference.cpp
  numeric/tally.cpp
  shares.cpp
  sites.cpp
  store.cpp
  survey.cpp
  watch.cpp)
longgrain_use_boost(checkpoint.cpp net/loop.cpp net/secret.cpp)

set(hub_simd_sources hub/numeric/kernels/simd.cpp PARENT_SCOPE)
