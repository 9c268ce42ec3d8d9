# What `cmake --install` and CPack put where. No installed file holds the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
set(data_dir ${CMAKE_INSTALL_DATADIR}/copylift)
set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/copylift)

set_property(TARGET copylift PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS copylift copylift_runtime EXPORT copyliftTargets)
install(DIRECTORY ${runtime_include_dir} frontend/declarations verifier/shims tuner/bundle driver/report/page docs DESTINATION ${data_dir})
install(TARGETS copylift_preload DESTINATION ${CMAKE_INSTALL_LIBDIR}/copylift)

# The headers lie under share/ because `-isystem /usr/include` would break the C++ library's #include_next.
# This link lets a compiler find them with no flag at all.
file(RELATIVE_PATH data_from_include ${CMAKE_INSTALL_FULL_INCLUDEDIR} ${CMAKE_INSTALL_FULL_DATADIR}/copylift)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
file(CREATE_LINK ${data_from_include}/runtime_headers/copylift ${PROJECT_BINARY_DIR}/package/copylift SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/package/copylift TYPE INCLUDE)

install(EXPORT copyliftTargets NAMESPACE copylift:: DESTINATION ${package_dir})
write_basic_package_version_file(package/copyliftConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/copyliftConfig.cmake cmake/copyliftRewrite.cmake
  ${PROJECT_BINARY_DIR}/package/copyliftConfigVersion.cmake DESTINATION ${package_dir})

# Written while installing, so that a build of the program alone can be installed.
set(man_page ${PROJECT_BINARY_DIR}/package/copylift.1)
install(CODE "
  set(PROGRAM [[$<TARGET_FILE:copylift>]])
  set(TEMPLATE [[${PROJECT_SOURCE_DIR}/packaging/copylift.1.in]])
  set(OUTPUT [[${man_page}]])
  set(VERSION ${PROJECT_VERSION})
  include([[${CMAKE_CURRENT_LIST_DIR}/ManPage.cmake]])")
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME copylift)
install(FILES packaging/completion.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _copylift)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The copylift project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Rewrites CUDA and HIP kernels to use asynchronous copies")
set(CPACK_PACKAGE_DESCRIPTION "copylift turns global-to-shared copies into pipelined cp.async, as a source diff.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# clang-22 brings clang's own headers and the C++ library's, and `verify` runs it. `rewrite` runs clang-format.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, clang-format-22")
include(CPack)
