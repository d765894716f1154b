// Who stored what in one buffer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilefuzz::emu {

struct StoreLog {
  struct Store {
    uint64_t offset;
    uint32_t bytes;
    uint32_t workgroup;  // Counted through the grid. On NVIDIA, the CTAs of a cluster count one after another.
    uint32_t wave;
    int lane;
    uint32_t site;
  };

  std::string buffer;
  std::vector<Store> stores;
  std::vector<std::string> sites;
};

}  // namespace tilefuzz::emu
