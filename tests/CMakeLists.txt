find_package(Catch2 REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE tilefuzz_fuzz tilefuzz_reports Catch2::Catch2)
target_compile_options(unit_tests PRIVATE -O1)
tilefuzz_precompile(unit_tests nlohmann/json.hpp)
tilefuzz_unify(unit_tests)
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(unit_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")

add_executable(format_codes tools/format_codes.cpp)
target_link_libraries(format_codes PRIVATE tilefuzz_reference)

# The tests and the benchmarks compile these as they run. They are built here for the warnings, and for clang-tidy.
file(GLOB target_sources CONFIGURE_DEPENDS targets/*.cpp ../examples/*.cpp ../bench/*.cpp)
add_library(test_targets OBJECT ${target_sources})
target_link_libraries(test_targets PRIVATE tilefuzz_public)

add_subdirectory(parsers)
