// A read of shared memory ends some time after it is issued, and only a use of its result waits for that. An
// mbarrier.arrive does not, and what it orders is the generic proxy. So TMA may overwrite the data first: an H200 does.
#pragma once

#include <span>

#include "emulator/ptx/decoder.h"

namespace tilefuzz::emu::ptx {

// Has each mbarrier.arrive tell the race checks of the reads that may be under way there.
void mark_late_reads(std::span<Instruction> code);

}  // namespace tilefuzz::emu::ptx
