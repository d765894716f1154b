# All that the build needs. CUDA, ROCm and LLVM's library are found at run time instead.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 18)
  message(FATAL_ERROR "tilefuzz needs clang 18 or later, not ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. "
                      "scripts/build.sh installs it.")
endif()

find_package(Threads REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir OUTPUT_VARIABLE clang_resources
                OUTPUT_STRIP_TRAILING_WHITESPACE)
file(GLOB clang_runtimes ${clang_resources}/lib/*)
find_library(LIBFUZZER NAMES clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR} clang_rt.fuzzer_no_main
             HINTS ${clang_runtimes} NO_DEFAULT_PATH REQUIRED)

include(CheckCXXSourceRuns)
check_cxx_source_runs("int main() { return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\")); }"
                      host_has_avx2)
option(TILEFUZZ_AVX2 "Build for processors with AVX2, which the emulator and the reference gain much from" ${host_has_avx2})

# What must be instantiated differs between fmt's releases.
if(fmt_VERSION MATCHES "^9[.]")
  add_library(tilefuzz_fmt STATIC cmake/fmt_library.cpp)
  target_include_directories(tilefuzz_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
else()
  add_library(tilefuzz_fmt ALIAS fmt::fmt-header-only)
endif()
