# libpenumbra.so, from the objects that the program is made of, and the package that finds it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(penumbra_shared SHARED)
add_library(penumbra::penumbra ALIAS penumbra_shared)
foreach(folder compute image geometry render sfm fit segment io jobs)
  target_sources(penumbra_shared PRIVATE $<TARGET_OBJECTS:penumbra_${folder}>)
endforeach()
target_link_libraries(penumbra_shared PRIVATE penumbra_jobs)
target_include_directories(penumbra_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(penumbra_shared INTERFACE cxx_std_20)
# The CPU's threads outlive their last use, so the library is never unloaded.
target_link_options(penumbra_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map
                    LINKER:-z,defs LINKER:-z,nodelete)
# Structs of options grow, so programs are compiled again for each minor version.
set_target_properties(penumbra_shared PROPERTIES OUTPUT_NAME penumbra EXPORT_NAME penumbra LINKER_LANGUAGE CXX
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/penumbra)
install(TARGETS penumbra_shared EXPORT penumbra)
install(DIRECTORY include/penumbra TYPE INCLUDE)
install(EXPORT penumbra NAMESPACE penumbra:: FILE penumbra-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(penumbra-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/penumbra-config-version.cmake DESTINATION ${package_folder})
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/penumbra)
