target_sources(longgrain PRIVATE
  collectives.cpp
  communicator.cpp
  request.cpp
  share.cpp
  switchboard.cpp
  threads.cpp
  together.cpp)

# A target of its own, so that only the programs that ask for MPI link one.
if(LONGGRAIN_MPI)
  add_library(longgrain_mpi STATIC mpi.cpp mpi_transfer.cpp)
  add_library(longgrain::mpi ALIAS longgrain_mpi)
  longgrain_configure_target(longgrain_mpi)
  set_target_properties(longgrain_mpi PROPERTIES EXPORT_NAME mpi)
  target_link_libraries(longgrain_mpi PUBLIC longgrain MPI::MPI_CXX)
endif()
