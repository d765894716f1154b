#include "harness/compile/builder.h"

#include <algorithm>

#include "base/text.h"
#include "harness/compile/compile.h"
#include "harness/compile/inspect.h"
#include "harness/compile/together.h"
#include "harness/target/wire.h"

namespace tilefuzz {

Builder::~Builder() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Builder::prefetch(std::span<const Case> cases, int compiles) {
  const int64_t most = space_.declaration().shares_compiles() ? static_cast<int64_t>(most_compiled_together()) : 1;
  const int64_t together = std::clamp<int64_t>(ceil_div(std::ssize(cases), int64_t{compiles}), 1, most);
  const std::scoped_lock lock(mutex_);
  for (int64_t i = 0; i < std::ssize(cases); ++i) request(cases[i], i % together == 0 ? ++groups_ : groups_, false);
}

Builder::Future Builder::request(const Case& c, int64_t group, bool urgent) {
  // A library of several configs takes ten megabytes.
  const size_t kept = space_.declaration().shares_compiles() ? 16 * available_cores() : 128;
  if (space_.declaration().is_library()) return {};
  Request request{.point = space_.point_of(c), .sm_count = sm_count_.in(c), .faults = c.faults, .group = group};
  request.key =
      (space_.declaration().builds_each_case() ? pack(to_message(request.point)) + std::to_string(request.sm_count)
                                               : space_.build_key_at(request.point)) +
      " " + join_words(c.faults);

  if (const auto known = results_.find(request.key); known != results_.end()) {
    const auto waiting = std::ranges::find(queue_, request.key, &Request::key);
    if (urgent && waiting != queue_.end()) std::rotate(queue_.begin(), waiting, waiting + 1);
    return known->second;
  }
  const Future future = request.promise.get_future();
  results_[request.key] = future;
  oldest_first_.push_back(request.key);
  if (oldest_first_.size() > kept) {
    results_.erase(oldest_first_.front());
    oldest_first_.pop_front();
  }
  queue_.insert(urgent ? queue_.begin() : queue_.end(), std::move(request));
  if (busy_ + queue_.size() > threads_.size() && std::ssize(threads_) < available_cores())
    threads_.emplace_back(&Builder::work, this);
  wake_.notify_one();
  return future;
}

std::shared_ptr<const Built> Builder::get(const Case& c, const Cancel& cancel) {
  if (space_.declaration().is_library()) return nullptr;
  for (;;) {
    std::unique_lock lock(mutex_);
    const Future future = request(c, ++groups_, true);
    lock.unlock();
    while (future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      if (cancel && cancel()) throw Cancelled{};
    }
    if (future.get() != nullptr) return future.get();
  }
}

std::set<std::string> Builder::keys_read() {
  const std::scoped_lock lock(mutex_);
  return keys_read_;
}

std::vector<Builder::Request> Builder::take_group() {
  const int64_t group = queue_.front().group;
  const auto others = std::ranges::stable_partition(queue_, [&](const Request& each) { return each.group == group; });
  std::vector<Request> requests(std::move_iterator(queue_.begin()), std::move_iterator(others.begin()));
  queue_.erase(queue_.begin(), others.begin());
  return requests;
}

void Builder::work() {
  TargetHost host(target_);
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [this] { return closing_ || !queue_.empty(); });
    if (closing_) return;
    std::vector<Request> requests = take_group();
    ++busy_;
    lock.unlock();
    const std::set<size_t> put_off = requests.size() > 1 ? compile_group(host, requests) : std::set<size_t>{};
    for (Request& request : requests) {
      if (put_off.contains(&request - requests.data())) {
        forget(request);
        continue;
      }
      try {
        request.promise.set_value(build_despite_kills(host, request));
      } catch (...) {
        request.promise.set_exception(std::current_exception());
      }
    }
    lock.lock();
    --busy_;
  }
}

// Whoever waits for it gets null, and asks again.
void Builder::forget(Request& request) {
  const std::scoped_lock lock(mutex_);
  results_.erase(request.key);
  std::erase(oldest_first_, request.key);
  request.promise.set_value(nullptr);
}

std::set<size_t> Builder::compile_group(TargetHost& host, std::span<const Request> requests) {
  try {
    std::vector<Code> codes;
    for (const Request& request : requests) codes.push_back(code_for(host, request));
    return compile_together(codes, space_.declaration().config_names, space_.arch(),
                            [this] { return closing_.load(); });
  } catch (...) {
    return {};  // Each is built next, and meets its own error again.
  }
}

std::shared_ptr<const Built> Builder::build_despite_kills(TargetHost& host, const Request& request) {
  for (int attempt = 1;; ++attempt) {
    try {
      return build(host, request);
    } catch (const Killed&) {
      if (attempt == 3) throw;
    }
  }
}

Code Builder::code_for(TargetHost& host, const Request& request) {
  Code code = host.code(space_, request.point, request.sm_count, [this] { return closing_.load(); });
  {
    const std::scoped_lock lock(mutex_);
    keys_read_.merge(code.keys_read);
  }
  for (const std::string& fault : request.faults) apply_fault(code, fault, space_.declaration().faults.at(fault));
  return code;
}

std::shared_ptr<const Built> Builder::build(TargetHost& host, const Request& request) {
  const Code code = code_for(host, request);
  Binary binary = compile(code, space_.arch(), [this] { return closing_.load(); });
  Built built{.notes = pack(code.notes), .instruction = code.instruction, .sources = {code, target_.folder}};
  try {
    built.inspection = inspect(binary, code.instruction);
  } catch (const BadInput& error) {
    throw target_.mistake(error.what());
  }
  // Host code loads its device code by itself.
  if (binary.contains(kHostModule)) binary.erase("");
  built.packed = pack(binary);
  built.hash = hash_of(built.packed);
  return std::make_shared<const Built>(std::move(built));
}

}  // namespace tilefuzz
