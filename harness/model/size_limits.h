// How large a case may be. One whose inputs have a recipe can be made and checked on a GPU, and only that GPU's memory
// limits it. Any other has its inputs and its reference on the host.
#pragma once

#include <string>

#include "base/gpus.h"
#include "harness/model/case.h"

namespace tilefuzz {

// Up to so many elements, the host's check is as quick as the GPU's, and says more.
constexpr double kSmallElements = 1 << 18;

// Of A, B, C and D together.
double count_elements(const Problem& problem);
double count_bytes(const Problem& problem);
double count_products(const Problem& problem);

// Tiles of D, through all its matrices.
int64_t count_tiles(const Problem& problem, int64_t tile_m, int64_t tile_n);
// A real GPU's own count where it is given, else its model's, and for the host an H100's.
int count_multiprocessors(const Gpu& gpu, int on_hardware = 0);

// For the summary. A large case has more tiles of 128 x 128 than there are multiprocessors.
enum class SizeBand : uint8_t { small, middling, large };
constexpr size_t kSizeBands = 3;
SizeBand band_of(const Problem& problem, int multiprocessors);

// Whether a GPU would make and check it.
bool is_for_device_check(const Case& c);

// Each gives what is too large, or nothing. The last two are for any device.
std::string check_host_size(const Problem& problem);
std::string check_size_for_any_inputs(const Problem& problem);
std::string check_size(const Case& c);

}  // namespace tilefuzz
