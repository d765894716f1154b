// How tilefuzz's own processes write things to each other. Nothing here is stored, so none of it has a version.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "base/errors.h"
#include "base/files.h"
#include "harness/model/result.h"
#include "harness/space/declaration.h"
#include "harness/space/expression.h"
#include "harness/target/code.h"

namespace tilefuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Declaration::Rule, expression, reason, checked)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Declaration, name, kind, unavailable, archs, choices, defines, rules, build_keys,
                                   run_keys, derived_keys, family_keys, config_names, numerics, alignment,
                                   keeps_to_stream, host_bound_executors, libraries, faults)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Code, name, bytes, headers, include_paths, flags, instruction, modules, ptx, notes,
                                   units, includes_hash, refusals, has_host_code, keys_read)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Image, code, ptx)

using Message = nlohmann::json;

// MessagePack, whose strings may hold any bytes.
std::string pack(const Message& message);
Message unpack(std::string_view bytes);

Message to_message(const Point& point);
Point to_point(const Message& message);
// For the executor, which has no time for a Message with each case.
std::string pack_point(const Point& point);
Point unpack_point(std::string_view bytes);

// The exception being handled, as a message; and the same exception again, if the message is one.
Message current_error();
void rethrow_if_error(const Message& message);

// Whole messages over a stream socket.
class Connection {
 public:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}
  // The near end, and the far one for a child.
  static std::pair<Connection, Descriptor> make_pair();

  [[nodiscard]] int fd() const { return socket_.fd(); }
  // Lost without a word where the other end has gone: the next receive says so.
  void send(const Message& message) const;
  // Nothing where the other end has gone. Throws Cancelled.
  [[nodiscard]] std::optional<Message> receive(const Cancel& cancel = {}) const;

 private:
  bool read_exactly(void* to, size_t size, const Cancel& cancel) const;

  Descriptor socket_;
};

}  // namespace tilefuzz
