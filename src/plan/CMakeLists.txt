target_sources(longgrain PRIVATE
  diagnosis.cpp
  multiply.cpp
  resources.cpp
  training.cpp)
if(LONGGRAIN_WITH_HUB)
  target_sources(longgrain PRIVATE with_hub.cpp)
else()
  target_sources(longgrain PRIVATE without_hub.cpp)
endif()
