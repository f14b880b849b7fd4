find_package(CURL 8.14 REQUIRED)
find_package(OpenSSL REQUIRED)

widescan_module(net
  SOURCES authorities.cpp curl_options.cpp endpoint.cpp http.cpp reactor.cpp tls.cpp url.cpp
          websocket.cpp
  USES widescan_core CURL::libcurl OpenSSL::SSL
  TESTS net/url_test.cpp)
