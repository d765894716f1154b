#include "fuzz/campaign/failure_queue.h"

#include <fcntl.h>

#include "harness/space/case_file.h"

namespace tilefuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Symptom, kind, reason, detail, site, why, is_hazard, is_targets_own, follows_sites,
                                   wrong_values)

FailureQueue::FailureQueue(int fd, Counters& counters, const Space& space, Case blank)
    : file_(fcntl(fd, F_DUPFD_CLOEXEC, 0)), counters_(counters), space_(space), blank_(std::move(blank)) {}

void FailureQueue::add(const Failure& failure) {
  constexpr int64_t kMostWithBatch = 16;
  const bool is_first = !failure.entry.empty();
  if (!is_first && counters_.waiting >= kMostWaiting) return;
  Json batch = Json::array();
  if (is_first || counters_.waiting < kMostWithBatch) {
    for (const Case& c : failure.batch) batch.push_back(StoredCase(c).json());
  }
  append_record(file_, {{"case", StoredCase(failure.c).json()},
                        {"symptom", Json(nlohmann::json(failure.symptom))},
                        {"after_seconds", failure.after_seconds},
                        {"batch", batch},
                        {"entry", failure.entry}});
  ++counters_.waiting;
}

Case FailureQueue::read_case(const Json& json) const {
  Case c = CaseFile(json, {}).read(space_);
  c.target = blank_.target;
  c.target_folder = blank_.target_folder;
  return c;
}

void FailureQueue::drain(const std::function<void(const Failure&)>& handle) {
  for (const auto& [json, end] : read_records(file_, counters_.offset)) {
    Failure failure{.c = read_case(json["case"]),
                    .symptom = nlohmann::json(json["symptom"]),
                    .after_seconds = json["after_seconds"],
                    .entry = json["entry"]};
    for (const Json& each : json["batch"]) failure.batch.push_back(read_case(each));
    handle(failure);
    counters_.offset = end;
    --counters_.waiting;
  }
}

}  // namespace tilefuzz
