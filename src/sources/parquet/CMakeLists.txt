find_package(Parquet REQUIRED)
find_package(zstd REQUIRED)

widescan_module(parquet
  SOURCES bloom.cpp chunk_fetcher.cpp flat_column.cpp footer.cpp glob.cpp layout.cpp location.cpp
          number_column.cpp pages.cpp partitions.cpp plan.cpp pruning.cpp row_group_decoder.cpp
          row_group_reader.cpp schema_union.cpp source.cpp split_reader.cpp statistics.cpp
          string_column.cpp table.cpp table_formats.cpp workspace.cpp
  USES widescan_expr widescan_store Parquet::parquet_shared zstd::libzstd_shared
  TESTS parquet/names_test.cpp parquet/scan_test.cpp)
