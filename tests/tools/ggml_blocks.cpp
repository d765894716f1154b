// `ggml_blocks q8_0|q4_0 BLOCKS`: reads the integers and then their scales, and writes the blocks that wmma-mmq
// uploads.
#include <iostream>
#include <iterator>
#include <string>

#include "kernels/wmma_mmq/quantised.h"

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const size_t blocks = std::stoul(argv[2]);
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  const char* scales = input.data() + input.size() - 2 * blocks;
  const auto write = [](const auto& packed) {
    std::cout.write(reinterpret_cast<const char*>(packed.data()),
                    static_cast<std::streamsize>(packed.size() * sizeof(packed[0])));
  };
  if (std::string(argv[1]) == "q8_0") {
    write(tilefuzz::kernels::to_q8_0(input.data(), scales, blocks));
  } else {
    write(tilefuzz::kernels::to_q4_0(input.data(), scales, blocks));
  }
  return 0;
} catch (const std::exception&) {
  return 2;
}
