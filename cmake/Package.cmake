# The manual, the licences, and `cpack`'s tarball.
set(documents share/doc/tilefuzz)
install(FILES README.md LICENSE DESTINATION ${documents})
install(DIRECTORY docs examples corpus DESTINATION ${documents} PATTERN __pycache__ EXCLUDE)

# Parts of these libraries are compiled into the binary.
string(REGEX MATCH "^[0-9]+" clang_major ${CMAKE_CXX_COMPILER_VERSION})
foreach(package IN ITEMS libeigen3-dev libfmt-dev libcli11-dev nlohmann-json3-dev libxxhash-dev libclang-rt-${clang_major}-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${documents}/third-party RENAME ${package} OPTIONAL)
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME tilefuzz-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
