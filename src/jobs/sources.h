#pragma once

#include <memory>
#include <string_view>

#include "jobs/request.h"
#include "widescan/source.h"

namespace widescan::janusgraph {
class Graph;
}

namespace widescan::jobs {

/// For the help, and for the hint of an address that is none of them.
inline constexpr const char* kSourceForms = R"(SOURCE is one of:
  cql://HOST[:PORT]/KEYSPACE/TABLE
  janusgraph://HOST[:PORT]/KEYSPACE[/vertices|/edges|/properties]
  a graph's NAME.properties file, with the same three endings
  a path, folder, glob, s3:// or http(s):// address of Parquet files or a Paimon table)";

bool is_graph(std::string_view address);
/// Whether `address` names a Cassandra table or a graph.
bool is_in_cassandra(std::string_view address);

/// Throws a usage error for a flag that applies to none of these SourceKind bits.
void refuse_flags_not_for(unsigned kinds, const Request& request);
/// The same, as far as the request's address shows its kind.
void refuse_misplaced_flags(const Request& request);

/// Opens the table at the request's address.
std::unique_ptr<Source> open_source(const Request& request, Context& context);
/// The request's graph, as it is at this moment. Its source must be one.
janusgraph::Graph open_graph(const Request& request, Context& context);

}  // namespace widescan::jobs
