# One library has all the functions. For each that it stands in for there is an empty one, with that one's name and
# symbol versions, which depends on it.
add_library(tilefuzz_stand_ins SHARED core.cpp properties.cpp runtime_api.cpp driver_api.cpp python_api.cpp)
target_link_libraries(tilefuzz_stand_ins PRIVATE tilefuzz_emulator)
target_compile_options(tilefuzz_stand_ins PRIVATE -Wno-return-type-c-linkage)
target_link_options(tilefuzz_stand_ins PRIVATE -static-libstdc++ LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tilefuzz_stand_ins PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${support}/stand-ins)

set(hip_versions 4.2 4.3 4.4 4.5 5.0 5.1 5.2 5.3 5.5 5.6 6.0 6.1 6.2 6.4 6.5 7.0 7.1 7.2)
list(TRANSFORM hip_versions PREPEND hip_)
file(CONFIGURE OUTPUT empty.cc CONTENT "")
# TileLang reaches the CUDA runtime through a library of one of the last two names.
foreach(name IN ITEMS libcuda.so.1 libcudart.so.12 libcudart.so.13 libamdhip64.so.6 libamdhip64.so.7
                      libstub_cudart.so libcudart_stub.so)
  set(versions ${name} ${hip_versions})
  list(JOIN versions " {}; " script)
  file(CONFIGURE OUTPUT ${name}.map CONTENT "${script} {};")
  add_library(${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
  target_link_libraries(${name} PRIVATE tilefuzz_stand_ins)
  # With no libstdc++, so that a library that is loaded later may bring a newer one.
  target_link_options(${name} PRIVATE -nostdlib++ LINKER:--no-as-needed,--version-script=${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${support}/stand-ins
                                           BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  add_dependencies(tilefuzz ${name})
endforeach()
