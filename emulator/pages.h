// Zeroed memory that costs only the pages that are touched, for buffers that span gigabytes and hold little.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tilefuzz::emu {

class Pages {
 public:
  Pages() = default;
  // Throws std::bad_alloc.
  explicit Pages(size_t size);

  [[nodiscard]] std::byte* data() const { return data_.get(); }
  [[nodiscard]] size_t size() const { return data_ ? data_.get_deleter().size : 0; }

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Unmap> data_;
};

// Of private, anonymous memory. A long run of zeros gives its pages back instead of touching them.
void fill_lazily(std::span<std::byte> bytes, std::byte value);

}  // namespace tilefuzz::emu
