#include "emulator/ptx/special_registers.h"

#include "emulator/ptx/warp.h"

namespace tilefuzz::emu::ptx {
namespace {

using Compute = decltype(Layout::Preset::compute);

const Grid& grid_of(const Warp& w) { return w.cluster->grid; }

// The last argument is the axis.
const std::map<std::string_view, Compute> kSpecials{
    {"%tid",
     [](const Warp& w, int lane, u64 axis) -> u64 {
       return place_in(grid_of(w).launch.block, w.number * kLanes + lane)[axis];
     }},
    {"%ntid", [](const Warp& w, int, u64 axis) -> u64 { return grid_of(w).launch.block[axis]; }},
    {"%ctaid", [](const Warp& w, int, u64 axis) -> u64 { return w.cta->id[axis]; }},
    {"%nctaid", [](const Warp& w, int, u64 axis) -> u64 { return grid_of(w).launch.grid[axis]; }},
    {"%clusterid", [](const Warp& w, int, u64 axis) -> u64 { return w.cta->id[axis] / grid_of(w).cluster[axis]; }},
    {"%nclusterid", [](const Warp& w, int, u64 axis) -> u64 { return grid_of(w).clusters[axis]; }},
    {"%cluster_ctaid", [](const Warp& w, int, u64 axis) -> u64 { return w.cta->id[axis] % grid_of(w).cluster[axis]; }},
    {"%cluster_nctaid", [](const Warp& w, int, u64 axis) -> u64 { return grid_of(w).cluster[axis]; }},
    {"%cluster_ctarank", [](const Warp& w, int, u64) -> u64 { return w.cta->rank; }},
    {"%cluster_nctarank", [](const Warp& w, int, u64) -> u64 { return w.cluster->ctas.size(); }},
    {"%laneid", [](const Warp&, int lane, u64) -> u64 { return lane; }},
    {"%warpid", [](const Warp& w, int, u64) -> u64 { return w.number; }},
    {"%nwarpid", [](const Warp&, int, u64) -> u64 { return 64; }},
    {"%smid", [](const Warp& w, int, u64) -> u64 { return w.cta->id[0] % grid_of(w).launch.multiprocessors; }},
    {"%nsmid", [](const Warp& w, int, u64) -> u64 { return grid_of(w).launch.multiprocessors; }},
    {"%lanemask_eq", [](const Warp&, int lane, u64) -> u64 { return 1U << lane; }},
    {"%lanemask_lt", [](const Warp&, int lane, u64) -> u64 { return (1U << lane) - 1; }},
    {"%lanemask_le", [](const Warp&, int lane, u64) -> u64 { return (2U << lane) - 1; }},
    {"%lanemask_ge", [](const Warp&, int lane, u64) -> u64 { return kAllLanes << lane; }},
    {"%lanemask_gt", [](const Warp&, int lane, u64) -> u64 { return kAllLanes << lane << 1; }},
    {"%dynamic_smem_size", [](const Warp& w, int, u64) -> u64 { return grid_of(w).launch.dynamic_shared_bytes; }},
    {"WARP_SZ", [](const Warp&, int, u64) -> u64 { return kLanes; }},
};

}  // namespace

Value special_register(Layout& layout, std::string_view name, bool is_wide) {
  const bool has_axis = name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z");
  const auto found = kSpecials.find(name.substr(0, name.size() - (has_axis ? 2 : 0)));
  if (found == kSpecials.end()) unsupported("the register " + std::string(name));
  return layout.preset(found->second, has_axis ? axis_of(name) : 0, is_wide);
}

}  // namespace tilefuzz::emu::ptx
