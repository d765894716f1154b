#include "tests/unit/small_ptx.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "harness/device/device.h"

namespace tilefuzz {
namespace {

constexpr uint64_t kRoom = 1 << 22;

std::string expand_waits(std::string body) {
  for (size_t at = body.find("WAIT("); at != std::string::npos; at = body.find("WAIT(")) {
    const size_t comma = body.find(',', at);
    const size_t end = body.find(')', at);
    body.replace(
        at, end + 1 - at,
        fmt::format("{{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [{}], {}; @!p bra again; }}",
                    body.substr(at + 5, comma - at - 5), body.substr(comma + 1, end - comma - 1)));
  }
  return body;
}

}  // namespace

uint64_t emulated_data_address() { return open_emulator("sm_90a")->map_slot(0, kRoom).address; }

std::vector<uint32_t> run_ptx_module(const std::string& text, std::vector<uint32_t> data, const PtxRun& how) {
  const std::unique_ptr<Device> device = open_device(DeviceSpec::find(how.device));
  const uint64_t address = device->map_slot(0, kRoom).address;
  device->confine(0, "data", {.address = address, .size = 4 * data.size()}, BufferUse::output);
  device->upload(address, std::as_bytes(std::span(data)));
  const std::unique_ptr<Device::Module> module = device->load(text, text);
  const auto throw_first_report = [&] {
    for (const emu::Report& report : device->reports()) {
      if (!report.is_hazard || report.check == emu::Check::racing_stores) {
        throw CaseEnded(
            Result::failure(report.is_race() ? Kind::race : Kind::out_of_bounds, report.what, report.where));
      }
      if (how.hazards != nullptr) how.hazards->push_back(report.what);
    }
  };
  try {
    device->launch(*module,
                   {.kernel = "test",
                    .grid = {how.ctas, 1, 1},
                    .block = {how.threads, 1, 1},
                    .arguments = &address,
                    .argument_bytes = sizeof(address)},
                   {.seed = how.seed, .instruction_budget = 20'000'000});
    device->download(address, std::as_writable_bytes(std::span(data)));
    device->synchronize();
  } catch (const CaseEnded&) {
    throw_first_report();
    throw;
  }
  throw_first_report();
  return data;
}

std::vector<uint32_t> run_ptx(const std::string& body, std::vector<uint32_t> data, const PtxRun& how) {
  const std::string text =
      fmt::format(R"(.version 8.7
.target {}
.address_size 64
.shared .align 1024 .b8 room[16448];
{}
.visible .entry test(.param .u64 argument) {} {{
  .reg .b32 %r<100>, %t, %warp, %rank, %smem, %mine, %bar;
  .reg .b64 %rd<10>, %data, %own;
  .reg .pred %p<10>;
  ld.param.u64 %data, [argument];
  mov.u32 %t, %tid.x; mov.u32 %rank, %ctaid.x; shr.u32 %warp, %t, 5; setp.eq.u32 %p0, %t, 0;
  mad.wide.u32 %own, %t, 4, %data;
  mov.u32 %smem, room; mad.lo.u32 %mine, %t, 4, %smem; add.u32 %bar, %smem, 16384;
  {}
}})",
                  DeviceSpec::find(how.device).arch, how.functions,
                  how.ctas > 1 ? fmt::format(".reqnctapercluster {}", how.ctas) : "", expand_waits(body));
  return run_ptx_module(text, std::move(data), how);
}

Result result_of_ptx(const std::string& body, const PtxRun& how) {
  try {
    run_ptx(body, std::vector<uint32_t>(1024), how);
  } catch (const CaseEnded& ended) {
    return ended.result;
  }
  return {};
}

}  // namespace tilefuzz
