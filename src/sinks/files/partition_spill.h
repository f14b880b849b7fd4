#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sinks/files/byte_buffer.h"
#include "sinks/files/packed_rows.h"
#include "sinks/files/spool.h"

namespace widescan::files {

/// Takes rows in any order of their partitions, and gives those of each back in the order that they
/// came. Partitions are numbered from 0.
///
/// Rows gather packed in a buffer. When that is full, they are sorted by partition and spooled, as
/// one *piece* for each or a few. A piece starts with the place of its partition's previous one. So
/// no row is written twice, and memory does not grow with the number of rows.
class PartitionSpill {
 public:
  /// A piece is no larger, unless it is one row.
  static constexpr int64_t kMostPieceBytes = int64_t{128} << 10;

  /// It holds `buffer_bytes` until seal(), and `spool_bytes` throughout.
  PartitionSpill(int64_t buffer_bytes, int64_t spool_bytes, std::string temp_dir);

  /// Returns the size of all rows, as they are packed.
  int64_t bytes() const { return spool_.size() + std::ssize(buffer_); }
  const store::TempFile* file() const { return spool_.file(); }

  /// Adds `rows`, whose partitions `partitions` has, and whose most_bytes() are `most_bytes`. If
  /// those exceed the buffer, it grows for a moment.
  void add(const RowPacker& packer, IndexRange rows, int64_t most_bytes,
           const uint32_t* partitions);
  /// Ends the adding.
  void seal();

  // These need seal(), and then any threads may call them.

  /// Returns the size of one partition's rows.
  int64_t bytes_of(uint32_t partition) const;
  /// Shows `use` the partition's pieces, which it reads into `room`.
  void read(uint32_t partition, ByteBuffer& room,
            const std::function<void(std::string_view rows)>& use) const;

 private:
  /// This is where a piece's rows lie in the spool. The Place of the one before precedes them.
  struct Place {
    int64_t offset = 0;
    int64_t bytes = 0;
  };
  struct Chain {
    Place last;
    int64_t bytes = 0;
  };
  /// In the buffer, this precedes each row.
  struct RowHeader {
    uint32_t partition = 0;
    uint32_t bytes = 0;
  };

  RowHeader header_at(size_t offset) const;
  void spill();
  void spool_pieces(Chain& chain, std::span<const uint32_t> rows);

  const int64_t buffer_bytes_;
  ByteBuffer buffer_;
  /// This counts the buffer's rows, in all and by partition.
  int64_t rows_ = 0;
  std::vector<uint32_t> counts_;
  Spool spool_;
  std::vector<Chain> chains_;
};

}  // namespace widescan::files
