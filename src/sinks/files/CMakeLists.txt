find_package(Parquet REQUIRED)
find_package(libdeflate REQUIRED)
find_package(zstd REQUIRED)

widescan_module(files
  SOURCES aligned_encoder.cpp arrow_encoder.cpp checksums.cpp codec.cpp compressor.cpp crew.cpp
          dictionaries.cpp encoder.cpp file_committer.cpp file_sink.cpp flags.cpp folder.cpp
          folder_checks.cpp folder_committer.cpp folder_publication.cpp format.cpp nesting.cpp
          parquet_column.cpp parquet_conversions.cpp parquet_encoder.cpp parquet_footer.cpp
          parquet_pages.cpp parquet_rle.cpp parquet_schema.cpp parquet_shredder.cpp
          parquet_statistics.cpp parquet_values.cpp part_names.cpp partition_index.cpp
          partition_layout.cpp partition_spill.cpp partition_writer.cpp partitioned_sink.cpp
          row_packer.cpp row_unpacker.cpp slicing.cpp spool.cpp stdout_committer.cpp
          text_encoder.cpp verification.cpp
  USES widescan_config widescan_journal widescan_store widescan_text Parquet::parquet_shared
       libdeflate::libdeflate_shared zstd::libzstd_shared
  TESTS files/encoder_test.cpp files/file_sink_test.cpp files/parquet_checks.cpp
        files/partition_spill_test.cpp
        files/publication_test.cpp files/random_arrays.cpp files/slicing_test.cpp)
set_source_files_properties(parquet_schema.cpp PROPERTIES
  COMPILE_DEFINITIONS WIDESCAN_VERSION="${PROJECT_VERSION}")

if(WIDESCAN_TESTS)
  target_link_libraries(files_test PRIVATE widescan_fakes)
endif()
