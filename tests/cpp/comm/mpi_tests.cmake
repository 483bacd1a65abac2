# The tests of ranks again, as processes under mpiexec.
add_executable(longgrain_mpi_tests comm/mpi_test.cpp)
longgrain_configure_target(longgrain_mpi_tests)
target_link_libraries(longgrain_mpi_tests PRIVATE longgrain_rank_tests longgrain_mpi)

# MPICH stays on this machine, and yields instead of spinning: there may be more ranks than cores.
set(mpi_environment HYDRA_IFACE=lo MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=lo
    MPIR_CVAR_ENABLE_HEAVY_YIELD=1 MPIR_CVAR_CH4_PROGRESS_THROTTLE=1
    MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=1)

# A job that ends in an error passes if it prints `expected`.
function(longgrain_add_mpi_test name ranks expected)
  add_test(NAME Mpi.${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${ARGN})
  set_tests_properties(Mpi.${name} PROPERTIES TIMEOUT 120 ENVIRONMENT "${mpi_environment}")
  if(expected)
    set_tests_properties(Mpi.${name} PROPERTIES PASS_REGULAR_EXPRESSION ${expected})
  endif()
endfunction()

set(program $<TARGET_FILE:longgrain_mpi_tests>)
longgrain_add_mpi_test(PassesTheTestsOfRanks 4 "" ${program} --gtest_brief=1)
longgrain_add_mpi_test(AnErrorEndsAllRanks 3 "rank 1 failed: no data" ${program} error)
longgrain_add_mpi_test(SilenceEndsAllRanks 2 "rank 1 waited 0.05 s for rank 0 to receive" ${program} silence)
longgrain_add_mpi_test(TheWrongLauncherIsNoticed 1 "OMPI_COMM_WORLD_SIZE is 4, but MPI sees 1 rank"
                       env OMPI_COMM_WORLD_SIZE=4 ${program} none)
longgrain_add_mpi_test(OneRankMayRunInALargerAllocation 1 ""
                       env SLURM_STEP_NUM_TASKS=4 ${program} none)
