#pragma once

#include <arrow/stl_allocator.h>

#include <new>
#include <vector>

namespace widescan::paimon {

/// Leaves new numbers as it finds them, where a vector would write zeros first.
template <typename T>
struct PoolAllocator : arrow::stl::allocator<T> {
  using arrow::stl::allocator<T>::allocator;
  using arrow::stl::allocator<T>::construct;

  template <typename U>
  struct rebind {                    // NOLINT(readability-identifier-naming)
    using other = PoolAllocator<U>;  // NOLINT(readability-identifier-naming)
  };

  template <typename U>
  void construct(U* place) {
    new (place) U;
  }
};

/// A vector that is made with an arrow::MemoryPool, and so counts towards the reader's floor. Its
/// elements are default-initialised.
template <typename T>
class Pooled : public std::vector<T, PoolAllocator<T>> {
 public:
  explicit Pooled(arrow::MemoryPool* pool, size_t size = 0)
      : std::vector<T, PoolAllocator<T>>(size, PoolAllocator<T>(pool)) {}
};

}  // namespace widescan::paimon
