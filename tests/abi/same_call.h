// Whether two function types are called in the same way, though one names a vendor's types and the other does not.
#pragma once

#include <cstddef>
#include <type_traits>

template <class T>
concept Sized = requires { sizeof(T); };

// Handles are pointers on one side and integers on the other, and both travel in the same registers.
template <class Ours, class Theirs>
constexpr bool same_argument() {
  using OurTarget = std::remove_pointer_t<Ours>;
  using TheirTarget = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Ours> && !std::is_void_v<OurTarget>) {
    if constexpr (std::is_pointer_v<Theirs> && Sized<TheirTarget>) {
      return sizeof(OurTarget) == sizeof(TheirTarget) && alignof(OurTarget) == alignof(TheirTarget);
    }
    return false;
  }
  return sizeof(Ours) == sizeof(Theirs) && std::is_scalar_v<Theirs> && !std::is_floating_point_v<Theirs>;
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool same_call(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
    return same_argument<OurResult, TheirResult>() && (same_argument<Ours, Theirs>() && ...);
  }
  return false;
}

#define SAME_CALL(name, result, ...) \
  static_assert(same_call(static_cast<result (*)(__VA_ARGS__)>(nullptr), &name), #name);
#define SAME_FIELD(ours, our_field, theirs, their_field)                      \
  static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field) && \
                    sizeof(ours::our_field) == sizeof(theirs::their_field),   \
                #their_field);
