# Everything that building, linting and testing needs. ./dev creates it; the test servers have
# environments of their own under tests/harness.
name: widescan
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx =15
  - cmake >=3.28,<5
  - ninja >=1.11
  - ccache >=4.9
  - mold >=2.30
  - pkg-config
  # Libraries
  - libarrow =25
  - libarrow-compute =25
  - libparquet =25
  - orc >=2.1,<3
  - asio >=1.28,<2
  - libcurl >=8.14,<9
  - openssl >=3.2,<4
  - aws-c-auth
  - cli11 >=2.4,<3
  - fmt >=11
  - simdjson >=3.10
  - nlohmann_json >=3.11
  - lz4-c >=1.9
  - zstd >=1.5
  - zlib >=1.3
  - libdeflate >=1.20
  - croaring >=4
  - xxhash >=0.8
  - pugixml >=1.14
  # Python package
  - python =3.12
  - pyarrow =25
  - nanobind >=2.4
  - scikit-build-core >=0.10
  - pip
  # Tests and linters
  - gtest >=1.14
  - pytest >=8
  - pytest-timeout >=2.3
  - pytest-xdist >=3.6
  - cassandra-driver >=3.29
  - psutil >=6
  - prometheus_client >=0.20
  - time >=1.9
  - jq >=1.7
  - clang-tools =22
  - clang-22  # holds the built-in headers that clang-tidy reads
  - ruff >=0.6
  - mypy >=1.11
  - shellcheck >=0.10
  # Query engines for the tests. conda-forge's DataFusion cannot be installed beside libarrow 25.
  - pip:
      - datafusion >=55
      - duckdb >=1.4
      - fastparquet >=2024.11
      - pandas >=2.2
      - polars >=1.30
