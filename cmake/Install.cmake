include(CMakePackageConfigHelpers)

install(TARGETS sonde)
install(TARGETS sonde_api EXPORT sonde FILE_SET HEADERS)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/sonde")
install(EXPORT sonde FILE sonde-config.cmake NAMESPACE sonde:: DESTINATION "${package_folder}")
write_basic_package_version_file(sonde-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/sonde-config-version.cmake" DESTINATION "${package_folder}")

install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC)

install(FILES "${PROJECT_BINARY_DIR}/sonde.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${PROJECT_BINARY_DIR}/sonde.bash" RENAME sonde
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES "${PROJECT_BINARY_DIR}/sonde.fish" DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")
# Debian's zsh looks in one folder below /usr and in another below /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES "${PROJECT_BINARY_DIR}/sonde.zsh" RENAME _sonde DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/${folder}")
endforeach()

set(licences "${SONDE_PORTABLE_PREFIX}/licences/")
if(SONDE_PORTABLE_PREFIX)
  install(DIRECTORY "${licences}" DESTINATION "${CMAKE_INSTALL_DOCDIR}/licences")
endif()

# pip puts the program itself on the path, so that no Python starts before it.
if(SKBUILD)
  set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
  install(TARGETS sonde RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" ${in_wheel})
  install(FILES "${PROJECT_BINARY_DIR}/sonde.1" DESTINATION "${SKBUILD_DATA_DIR}/share/man/man1" ${in_wheel})
  install(FILES README.md CHANGELOG.md DESTINATION "${SKBUILD_DATA_DIR}/share/doc/sonde" ${in_wheel})
  install(DIRECTORY docs examples DESTINATION "${SKBUILD_DATA_DIR}/share/doc/sonde" ${in_wheel})
  if(SONDE_PORTABLE_PREFIX)
    install(DIRECTORY "${licences}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses/third-party" ${in_wheel})
  endif()
endif()

set(CPACK_PACKAGE_CONTACT "The sonde authors")
set(CPACK_PACKAGE_DESCRIPTION "sonde probes CPUs and GPUs, profiles programs, times shaders and tunes kernels.
It needs no root, hardware counters or SDK.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(SONDE_PORTABLE_PREFIX)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28), libgcc1")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libegl1, ocl-icd-libopencl1")
include(CPack)
