find_package(aws-c-auth REQUIRED)
find_package(pugixml REQUIRED)

widescan_module(store
  SOURCES lease.cpp lock.cpp output.cpp scheme.cpp settings.cpp store.cpp temp_file.cpp
          http/http_store.cpp http/service.cpp
          local/file_lock.cpp local/local_outputs.cpp local/local_store.cpp
          s3/addresses.cpp s3/credentials.cpp s3/providers.cpp s3/s3_outputs.cpp s3/s3_service.cpp
          s3/s3_store.cpp s3/s3_writer.cpp s3/signature.cpp s3/xml.cpp
  USES widescan_net AWS::aws-c-auth pugixml::pugixml
  TESTS store/lock_test.cpp store/providers_test.cpp store/replies_test.cpp
        store/stores_test.cpp)

if(WIDESCAN_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/unit/fakes fakes)
  target_link_libraries(store_test PRIVATE widescan_fakes)
endif()
