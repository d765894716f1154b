// A target's code runs only in host processes, so that nothing it does can harm a campaign. A host either answers
// questions (what it declares, and its device code for a build key) or is the executor.
#pragma once

#include <tilefuzz/abi.h>

#include <functional>
#include <string>
#include <vector>

#include "harness/space/declaration.h"

namespace tilefuzz {

// Gives the target, or throws BadInput.
using TargetLoader = std::function<const tf_target*()>;

// Answers a TargetHost until it closes the socket. Gives the exit code.
int answer_questions(const TargetLoader& load, int socket);

// These throw BadInput.
const tf_target& checked_target(const TargetLoader& load);
Declaration read_declaration(const tf_target& target);

}  // namespace tilefuzz
