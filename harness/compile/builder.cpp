#include "harness/compile/builder.h"

#include <algorithm>

#include "base/text.h"
#include "harness/compile/compile.h"
#include "harness/compile/inspect.h"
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

Builder::Future Builder::request(const Case& c, bool urgent) {
  constexpr size_t kKept = 128;
  if (space_.declaration().is_library()) return {};
  Request request{.point = space_.point_of(c), .sm_count = sm_count_.in(c), .faults = c.faults};
  request.key =
      (space_.declaration().builds_each_case() ? pack(to_message(request.point)) + std::to_string(request.sm_count)
                                               : space_.build_key_at(request.point)) +
      " " + join_words(c.faults);

  const std::scoped_lock lock(mutex_);
  if (const auto known = results_.find(request.key); known != results_.end()) {
    const auto waiting = std::ranges::find(queue_, request.key, &Request::key);
    if (urgent && waiting != queue_.end()) std::rotate(queue_.begin(), waiting, waiting + 1);
    return known->second;
  }
  const Future future = request.promise.get_future();
  results_[request.key] = future;
  oldest_first_.push_back(request.key);
  if (oldest_first_.size() > kKept) {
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
  const Future future = request(c, true);
  if (!future.valid()) return nullptr;
  while (future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (cancel && cancel()) throw Cancelled{};
  }
  return future.get();
}

std::set<std::string> Builder::keys_read() {
  const std::scoped_lock lock(mutex_);
  return keys_read_;
}

void Builder::work() {
  TargetHost host(target_);
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [this] { return closing_ || !queue_.empty(); });
    if (closing_) return;
    Request request = std::move(queue_.front());
    queue_.pop_front();
    ++busy_;
    lock.unlock();
    try {
      request.promise.set_value(build_despite_kills(host, request));
    } catch (...) {
      request.promise.set_exception(std::current_exception());
    }
    lock.lock();
    --busy_;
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

std::shared_ptr<const Built> Builder::build(TargetHost& host, const Request& request) {
  const Cancel closing = [this] { return closing_.load(); };
  Code code = host.code(space_, request.point, request.sm_count, closing);
  {
    const std::scoped_lock lock(mutex_);
    keys_read_.merge(code.keys_read);
  }
  for (const std::string& fault : request.faults) apply_fault(code, fault, space_.declaration().faults.at(fault));
  const Binary binary = compile(code, space_.arch(), closing);
  Built built{.packed = pack(binary),
              .notes = pack(code.notes),
              .instruction = code.instruction,
              .sources = {code, target_.folder}};
  try {
    built.inspection = inspect(binary, code.instruction);
  } catch (const BadInput& error) {
    throw target_.mistake(error.what());
  }
  built.hash = hash_of(built.packed);
  return std::make_shared<const Built>(std::move(built));
}

}  // namespace tilefuzz
