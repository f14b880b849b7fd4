# `cmake --install`: the program and its manual, the library and its headers, and find_package().
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/widescan)

# A program's source keeps working with later releases, but it must be compiled again for each.
set_target_properties(widescan_library PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# One search path serves the prefix and the build folder. To change it on installing, CMake would
# pad it with empty entries, each of which has the loader search the current folder.
set_property(TARGET widescan APPEND PROPERTY
  INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR} $ORIGIN)
set_target_properties(widescan widescan_library PROPERTIES BUILD_WITH_INSTALL_RPATH ON)

# The component `program` leaves out what only a C++ project needs.
install(TARGETS widescan COMPONENT program)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA COMPONENT program)
install(TARGETS widescan_library EXPORT widescan
  LIBRARY COMPONENT program NAMELINK_COMPONENT Unspecified
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/widescan TYPE INCLUDE)
install(EXPORT widescan
  NAMESPACE widescan:: FILE widescan-targets.cmake DESTINATION ${config_folder})

configure_file(cmake/widescan-config.cmake.in widescan-config.cmake @ONLY)
write_basic_package_version_file(widescan-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/widescan-config.cmake ${PROJECT_BINARY_DIR}/widescan-config-version.cmake
  DESTINATION ${config_folder})
