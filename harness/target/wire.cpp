#include "harness/target/wire.h"

#include <poll.h>
#include <sys/socket.h>

#include <bit>
#include <cerrno>

namespace tilefuzz {

std::string pack(const Message& message) {
  std::string bytes;
  Message::to_msgpack(message, bytes);
  return bytes;
}

Message unpack(std::string_view bytes) { return Message::from_msgpack(bytes); }

Message to_message(const Point& point) {
  Message message = Message::array();
  for (const Value& value : point) std::visit([&](const auto& held) { message.push_back(held); }, value);
  return message;
}

Point to_point(const Message& message) {
  Point point;
  point.reserve(message.size());
  for (const Message& value : message) {
    point.push_back(value.is_string() ? Value(value.get<std::string>()) : make_number(value.get<double>()));
  }
  return point;
}

// Each value is its alternative's number, and then a word: the number itself, or the length of the text that follows.
std::string pack_point(const Point& point) {
  std::string bytes;
  for (const Value& value : point) {
    const auto* text = std::get_if<std::string>(&value);
    const auto* real = std::get_if<double>(&value);
    const int64_t word = text != nullptr   ? std::ssize(*text)
                         : real != nullptr ? std::bit_cast<int64_t>(*real)
                                           : std::get<int64_t>(value);
    bytes += static_cast<char>(value.index());
    bytes.append(reinterpret_cast<const char*>(&word), sizeof(word));
    if (text != nullptr) bytes += *text;
  }
  return bytes;
}

Point unpack_point(std::string_view bytes) {
  int64_t word = 0;
  Point point;
  point.reserve(bytes.size() / (1 + sizeof(word)));
  while (!bytes.empty()) {
    const char alternative = bytes.front();
    bytes.remove_prefix(1 + bytes.copy(reinterpret_cast<char*>(&word), sizeof(word), 1));
    if (alternative == 0) point.emplace_back(word);
    if (alternative == 1) point.emplace_back(std::bit_cast<double>(word));
    if (alternative == 2) bytes.remove_prefix(as_word(point.emplace_back(std::string(bytes.substr(0, word)))).size());
  }
  return point;
}

Message current_error() {
  try {
    throw;
  } catch (const CaseEnded& ended) {
    const Result& r = ended.result;
    return {{"error", "ended"}, {"status", r.status}, {"kind", r.kind},
            {"what", r.reason}, {"detail", r.detail}, {"own", r.is_targets_own}};
  } catch (const BadInput& error) {
    return {{"error", "bad input"}, {"what", error.what()}};
  } catch (const std::exception& error) {
    return {{"error", "cannot check"}, {"what", error.what()}};
  }
}

void rethrow_if_error(const Message& message) {
  if (!message.contains("error")) return;
  const auto what = message["what"].get<std::string>();
  if (message["error"] == "bad input") throw BadInput(what);
  if (message["error"] == "cannot check") throw CannotCheck(what);
  throw CaseEnded({.status = message["status"],
                   .kind = message["kind"],
                   .reason = what,
                   .detail = message["detail"],
                   .is_targets_own = message["own"]});
}

std::pair<Connection, Descriptor> Connection::make_pair() {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) throw_errno("cannot make a socket pair");
  return {Connection(Descriptor(fds[0])), Descriptor(fds[1])};
}

void Connection::send(const Message& message) const {
  const std::string body = pack(message);
  const uint64_t size = body.size();
  const std::string whole = std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + body;
  for (size_t sent = 0; sent < whole.size();) {
    const ssize_t count = ::send(fd(), whole.data() + sent, whole.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    sent += std::max<ssize_t>(count, 0);
  }
}

bool Connection::read_exactly(void* to, size_t size, const Cancel& cancel) const {
  for (size_t done = 0; done < size;) {
    pollfd readable{.fd = fd(), .events = POLLIN, .revents = 0};
    if (poll(&readable, 1, cancel ? 20 : -1) <= 0) {
      if (cancel && cancel()) throw Cancelled{};
      continue;
    }
    const ssize_t count = recv(fd(), static_cast<char*>(to) + done, size - done, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

std::optional<Message> Connection::receive(const Cancel& cancel) const {
  uint64_t size = 0;
  if (!read_exactly(&size, sizeof(size), cancel)) return std::nullopt;
  std::string body(size, '\0');
  if (!read_exactly(body.data(), size, cancel)) return std::nullopt;
  return unpack(body);
}

}  // namespace tilefuzz
