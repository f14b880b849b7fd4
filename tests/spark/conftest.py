"""One Spark session serves all of these tests."""

import itertools

import pytest

from harness.cql_proxy import CqlProxy
from harness.spark import local_cluster


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("spark")) as cluster:
        yield cluster


@pytest.fixture(scope="package")
def spark(cluster):
    import widescan.spark

    widescan.spark.register(cluster.session)
    return cluster.session


@pytest.fixture(scope="package")
def numbers(keyspace):
    """`k` counts 2,000 rows from 0."""
    table = keyspace.table("k int PRIMARY KEY, v text")
    table.insert("k, v", ((k, f"row {k}") for k in range(2000)))
    return table


@pytest.fixture
def killing_proxy(cluster, cassandra):
    """In front of Cassandra. At a scan's 30th page, it kills an executor that is reading."""
    pages = itertools.count(1)

    def script(_):
        if next(pages) == 30:
            cluster.kill_executor_connected_to(proxy.port)

    with CqlProxy(cassandra.host, cassandra.port, script, lambda query: "token(" in query) as proxy:
        yield proxy
