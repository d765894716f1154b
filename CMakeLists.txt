cmake_minimum_required(VERSION 3.22)

include(cmake/ChooseClang.cmake)
project(tilefuzz VERSION 0.2.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

option(TILEFUZZ_BUILD_TESTS "Build the tests" ON)
option(TILEFUZZ_WERROR "Treat warnings as errors" OFF)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/PrecompiledHeaders.cmake)
include(cmake/UnityBuild.cmake)

# Contraction would make a saved case's inputs depend on the processor that the binary was built for.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-deprecated-declarations -ffp-contract=off -fno-math-errno
                    $<$<BOOL:${TILEFUZZ_WERROR}>:-Werror>)
if(TILEFUZZ_AVX2)
  add_compile_options(-march=x86-64-v3)
endif()

# A library of the .cpp files in a folder, which may use the libraries named after it and no others.
function(tilefuzz_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/emulator/runtime/shim/")
  add_library(tilefuzz_${folder} STATIC ${sources})
  target_link_libraries(tilefuzz_${folder} PUBLIC ${ARGN})
endfunction()

add_library(tilefuzz_common INTERFACE)
target_include_directories(tilefuzz_common INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(tilefuzz_common INTERFACE tilefuzz_fmt nlohmann_json::nlohmann_json Threads::Threads
                                                ${CMAKE_DL_LIBS})

tilefuzz_library(base tilefuzz_common)
target_include_directories(tilefuzz_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

tilefuzz_library(reference tilefuzz_base Eigen3::Eigen)
if(TILEFUZZ_AVX2)
  target_compile_definitions(tilefuzz_reference PRIVATE TILEFUZZ_AVX512_PRODUCT)
  set_source_files_properties(reference/verdict/product_avx512.cpp PROPERTIES COMPILE_OPTIONS "-march=x86-64-v4;-DEigen=EigenAvx512")
endif()
tilefuzz_library(emulator tilefuzz_reference)

add_library(tilefuzz_public INTERFACE)
target_include_directories(tilefuzz_public INTERFACE harness/include)
tilefuzz_library(harness tilefuzz_emulator tilefuzz_public)
target_include_directories(tilefuzz_harness SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/embedded)
file(GLOB public_headers CONFIGURE_DEPENDS harness/include/tilefuzz/*)
tilefuzz_embed(${PROJECT_BINARY_DIR}/embedded/public_headers.inc ${public_headers})
file(GLOB hip_headers CONFIGURE_DEPENDS harness/compile/hip/*)
tilefuzz_embed(${PROJECT_BINARY_DIR}/embedded/hip_headers.inc ${hip_headers})
tilefuzz_embed(${PROJECT_BINARY_DIR}/embedded/copy_kernel.inc ${PROJECT_SOURCE_DIR}/harness/device/copy_kernel.ptx)
file(GLOB check_files CONFIGURE_DEPENDS harness/device/seeded/kernels.cu harness/device/seeded/arguments.h
     reference/inputs/v2/recipe.h reference/inputs/v2/bytes.h reference/inputs/v2/exact.h)
tilefuzz_embed(${PROJECT_BINARY_DIR}/embedded/check_kernels.inc ${check_files})
tilefuzz_library(reports tilefuzz_harness)
target_include_directories(tilefuzz_reports SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/embedded)
file(GLOB report_templates CONFIGURE_DEPENDS reports/templates/*)
tilefuzz_embed(${PROJECT_BINARY_DIR}/embedded/report_templates.inc ${report_templates})

# Each kernel's device source and seeded faults are compiled into the binary.
tilefuzz_library(kernels tilefuzz_public)
target_include_directories(tilefuzz_kernels PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/embedded)
file(GLOB device_folders CONFIGURE_DEPENDS kernels/*/device)
foreach(device_folder IN LISTS device_folders)
  get_filename_component(family ${device_folder} DIRECTORY)
  get_filename_component(family_name ${family} NAME)
  file(GLOB files CONFIGURE_DEPENDS ${family}/device/* ${family}/faults/*.patch)
  tilefuzz_embed(${PROJECT_BINARY_DIR}/embedded/${family_name}_files.inc ${files})
endforeach()

tilefuzz_library(fuzz tilefuzz_harness tilefuzz_kernels ${LIBFUZZER})
target_compile_definitions(tilefuzz_fuzz PUBLIC TILEFUZZ_VERSION="${PROJECT_VERSION}")

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tilefuzz ${cli_sources})
target_include_directories(tilefuzz SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(tilefuzz PRIVATE tilefuzz_fuzz tilefuzz_reports)
# So that it starts on other machines, and leaves a library that it loads free to bring a newer libstdc++.
target_link_options(tilefuzz PRIVATE -static-libstdc++)

foreach(target IN ITEMS tilefuzz_base tilefuzz_reference tilefuzz_emulator tilefuzz_harness tilefuzz_fuzz tilefuzz_reports tilefuzz)
  tilefuzz_unify(${target})
endforeach()
tilefuzz_precompile(tilefuzz_emulator)
foreach(target IN ITEMS tilefuzz_harness tilefuzz_fuzz tilefuzz_reports tilefuzz)
  tilefuzz_precompile(${target} future nlohmann/json.hpp)
endforeach()

# What Python targets and host code need lies in lib/tilefuzz, both in the build and once installed.
set(support ${PROJECT_BINARY_DIR}/lib/tilefuzz)
add_library(tilefuzz_host MODULE python/host_library.cpp)
target_link_libraries(tilefuzz_host PRIVATE tilefuzz_harness)
target_link_options(tilefuzz_host PRIVATE -static-libstdc++ LINKER:--version-script=${PROJECT_SOURCE_DIR}/python/host_library.map)
set_target_properties(tilefuzz_host PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${support})
add_dependencies(tilefuzz tilefuzz_host)
add_subdirectory(emulator/runtime/shim)
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} python/tilefuzz/*.py python/tilefuzz/py.typed)
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} kernels/*/*.py kernels/*/*.cu kernels/*/*.cuh
     kernels/*/*.hip)
foreach(file IN LISTS package_files python_files)
  string(REGEX REPLACE "^kernels/" "targets/" place ${file})
  add_custom_command(OUTPUT ${support}/${place} DEPENDS ${file}
                     COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/${file} ${support}/${place})
  list(APPEND copies ${support}/${place})
endforeach()
add_custom_target(tilefuzz_support DEPENDS ${copies})
add_dependencies(tilefuzz tilefuzz_support)

install(TARGETS tilefuzz DESTINATION bin)
install(DIRECTORY ${support} DESTINATION lib)
install(DIRECTORY harness/include/ DESTINATION include)
include(cmake/Package.cmake)

if(TILEFUZZ_BUILD_TESTS)
  add_subdirectory(tests)
endif()
