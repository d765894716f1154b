// A worker: one process under libFuzzer, which draws cases, has them run, and judges them.
#pragma once

namespace tilefuzz {

// Reads its Assignment from the socket, and sends a Tally back after each sweep. The triager starts here too.
[[noreturn]] void run_worker(int socket);

}  // namespace tilefuzz
