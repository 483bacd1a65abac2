# Installs the library for find_package(longgrain).
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/longgrain)
install(TARGETS longgrain EXPORT longgrain-targets)
install(DIRECTORY include/longgrain TYPE INCLUDE PATTERN hub EXCLUDE)
if(LONGGRAIN_WITH_HUB)
  install(DIRECTORY include/longgrain/hub DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/longgrain)
endif()
install(EXPORT longgrain-targets NAMESPACE longgrain:: DESTINATION ${config_dir})
if(LONGGRAIN_MPI)
  install(TARGETS longgrain_mpi EXPORT longgrain-mpi-targets)
  install(EXPORT longgrain-mpi-targets NAMESPACE longgrain:: DESTINATION ${config_dir})
endif()
write_basic_package_version_file(longgrain-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/longgrain-config.cmake.in longgrain-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/longgrain-config.cmake ${PROJECT_BINARY_DIR}/longgrain-config-version.cmake
        DESTINATION ${config_dir})
