find_package(ZLIB REQUIRED)

widescan_module(janusgraph
  SOURCES
    cells.cpp
    circles.cpp
    document_values.cpp
    documents.cpp
    elements.cpp
    graph.cpp
    graph_source.cpp
    ids.cpp
    mixed_index.cpp
    properties_file.cpp
    row_walker.cpp
    schema.cpp
    shapes.cpp
    store.cpp
    strings.cpp
    value_columns.cpp
    values.cpp
  USES widescan_cql widescan_documents ZLIB::ZLIB
  TESTS janusgraph/format_test.cpp janusgraph/properties_file_test.cpp)
