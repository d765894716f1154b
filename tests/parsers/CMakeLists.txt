# libFuzzer over our own parsers. They are compiled again with the sanitizers, and the linker takes them before the
# libraries' copies.
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

function(tilefuzz_parser_fuzzer name library)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  add_library(${name}_parser OBJECT ${ARGN})
  set_target_properties(${name}_parser PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ${TILEFUZZ_UNITY})
  add_executable(fuzz_${name} ${name}.cpp $<TARGET_OBJECTS:${name}_parser>)
  foreach(target IN ITEMS ${name}_parser fuzz_${name})
    target_compile_options(${target} PRIVATE ${sanitizers} -O0 -gline-tables-only -UNDEBUG)
    target_link_libraries(${target} PRIVATE ${library})
  endforeach()
  target_link_options(fuzz_${name} PRIVATE ${sanitizers} LINKER:--allow-multiple-definition)
endfunction()

tilefuzz_parser_fuzzer(case_file tilefuzz_harness base/json_file.cpp harness/space/case_file.cpp base/aliases.cpp
                       harness/model/value.cpp harness/model/problem_keys.cpp harness/space/expression.cpp reference/problem/problem.cpp)
target_link_libraries(fuzz_case_file PRIVATE tilefuzz_kernels)
tilefuzz_parser_fuzzer(ptx tilefuzz_emulator emulator/ptx/tokens.cpp emulator/ptx/syntax.cpp emulator/ptx/layout.cpp
                       emulator/ptx/decoder.cpp emulator/ptx/kernel.cpp)
tilefuzz_parser_fuzzer(code_object tilefuzz_emulator emulator/amdgpu/code_object.cpp emulator/amdgpu/line_table.cpp
                       emulator/amdgpu/program.cpp emulator/amdgpu/instruction.cpp)
