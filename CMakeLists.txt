cmake_minimum_required(VERSION 3.22)

include(cmake/ChooseClang.cmake)
project(tilefuzz VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(TILEFUZZ_BUILD_TESTS "Build the tests" ON)
option(TILEFUZZ_WERROR "Treat warnings as errors" OFF)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

# Contraction would make a saved case's inputs depend on the processor that the binary was built for.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
                    $<$<BOOL:${TILEFUZZ_WERROR}>:-Werror>)
if(TILEFUZZ_AVX2)
  add_compile_options(-march=x86-64-v3)
endif()

# A library of the .cpp files in a folder, which may use the libraries named after it and no others.
function(tilefuzz_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(tilefuzz_${folder} STATIC ${sources})
  target_link_libraries(tilefuzz_${folder} PUBLIC ${ARGN})
endfunction()

add_library(tilefuzz_common INTERFACE)
target_include_directories(tilefuzz_common INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(tilefuzz_common INTERFACE fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads
                                                ${CMAKE_DL_LIBS})

tilefuzz_library(reference tilefuzz_common Eigen3::Eigen)
tilefuzz_library(emulator tilefuzz_reference)
