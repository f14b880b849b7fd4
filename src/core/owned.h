#pragma once

#include <memory>

namespace widescan {

template <auto kRelease>
struct Releaser {
  void operator()(auto* object) const { kRelease(object); }
};

/// An object of a C library, and the function that frees it.
template <typename T, auto kRelease>
using Owned = std::unique_ptr<T, Releaser<kRelease>>;

}  // namespace widescan
