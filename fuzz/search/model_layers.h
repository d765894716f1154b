// N and K of linear layers in real models.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace tilefuzz {

using Layer = std::pair<int64_t, int64_t>;

// clang-format off
// SmolLM-135M, GPT-2, Qwen2-0.5B, Llama 3 8B, Gemma 3 1B and DeepSeek-V3.
inline constexpr std::array<Layer, 16> kSmallLayers{{
    {192, 576}, {576, 576}, {1536, 576}, {576, 1536}, {768, 768}, {2304, 768}, {768, 3072}, {128, 896},
    {4864, 896}, {1024, 4096}, {4096, 4096}, {256, 1152}, {6912, 1152}, {576, 7168}, {2112, 7168}, {7168, 2048}}};

inline constexpr std::array<Layer, 21> kLargeLayers{{
    {6144, 4096}, {28672, 4096}, {4096, 14336}, {128256, 4096},   // Llama 3 8B, and its vocabulary.
    {10240, 8192}, {8192, 8192}, {57344, 8192}, {8192, 28672},    // Llama 3 70B,
    {1280, 8192}, {8192, 3584},                                   // and an eighth of it.
    {24576, 1536}, {7168, 16384}, {4096, 7168}, {7168, 18432},    // DeepSeek-V3.
    {4608, 3584}, {37888, 3584}, {3584, 18944},                   // Qwen2 7B.
    {5760, 2880}, {2880, 2880}, {5120, 2880},                     // gpt-oss.
    {50257, 768}}};                                               // GPT-2's vocabulary.
// clang-format on

inline bool is_model_shape(int64_t n, int64_t k) {
  return std::ranges::count(kSmallLayers, Layer(n, k)) + std::ranges::count(kLargeLayers, Layer(n, k)) > 0;
}

}  // namespace tilefuzz
