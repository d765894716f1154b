// Compiles a few lines of HIP, and runs them on the emulator.
#pragma once

#include <string>
#include <vector>

#include "emulator/stop.h"

namespace tilefuzz {

// The source may use KERNEL, SHARED, BOTH, THREAD, BLOCK and SYNC.
std::string build(const std::string& source, const std::string& arch = "gfx942", std::vector<std::string> flags = {});

// Runs `test(unsigned* data)`, and returns the data.
std::vector<uint32_t> run(const std::string& image, std::vector<uint32_t> data, uint32_t blocks = 1,
                          uint32_t threads = 64, uint64_t seed = 0);

// Why it stops, or what a check first reports, given 256 words of zeros.
emu::Stop stop_of(const std::string& image, uint32_t blocks = 1, uint32_t threads = 64, uint64_t seed = 0);

}  // namespace tilefuzz
