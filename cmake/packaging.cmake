# What `cmake --install` installs, and CPack's TGZ and DEB packages of it.

include(GNUInstallDirs)
install(TARGETS penumbra)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
include(${CMAKE_CURRENT_LIST_DIR}/notices.cmake)
install(DIRECTORY docs TYPE DOC PATTERN tools EXCLUDE)
install(DIRECTORY scenes DESTINATION ${CMAKE_INSTALL_DATADIR}/penumbra PATTERN reference EXCLUDE)

# What is built on Debian 12 must start on Ubuntu 22.04. The headers of a later glibc ask for later symbols themselves.
set(oldest_glibc 2.35)
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE own_glibc ERROR_QUIET)
if(PENUMBRA_TESTS AND own_glibc MATCHES "glibc ([0-9.]+)" AND CMAKE_MATCH_1 VERSION_LESS_EQUAL 2.36)
  add_test(NAME glibc COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:penumbra> -DOLDEST=${oldest_glibc}
                              -DOBJDUMP=${CMAKE_OBJDUMP} -P ${CMAKE_CURRENT_LIST_DIR}/check_glibc.cmake)
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_VENDOR Penumbra)
set(CPACK_PACKAGE_CONTACT "The Penumbra project")
set(CPACK_PACKAGE_FILE_NAME penumbra-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Turns photos into textured models, renders meshes, and fits them to masks and scans.\nIt runs on an NVIDIA GPU or on the CPU.")
find_program(PENUMBRA_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(PENUMBRA_DPKG_SHLIBDEPS)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libc6)
endif()
include(CPack)
