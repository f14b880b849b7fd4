find_package(OpenSSL REQUIRED)

widescan_module(text
  SOURCES nested.cpp rows.cpp scalars.cpp values.cpp
  USES widescan_core OpenSSL::Crypto
  TESTS text/text_test.cpp)
