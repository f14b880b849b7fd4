"""Follows the guides for JanusGraph, beside a JanusGraph Server that plays the application."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from e2e.indexes.damage import cell_in_row, email_entry
from harness.janusgraph_server import GRAPH_SETTINGS, PASSWORD, USER, SecuredServer
from oracle import janusgraph
from oracle.janusgraph.cells import EXISTS, Store

pytestmark = pytest.mark.slow

VERTICES = 500
SCHEMA = """
def m = graph.openManagement()
def name = m.makePropertyKey('name').dataType(String.class).make()
def email = m.makePropertyKey('email').dataType(String.class).make()
m.makeEdgeLabel('knows').make()
if (indexed) {
  m.buildIndex('byName', Vertex.class).addKey(name).buildMixedIndex('search')
  m.buildIndex('byEmail', Vertex.class).addKey(email).buildCompositeIndex()
}
m.commit()
"""
CHAIN = """
def people = (1..count).collect {
  graph.addVertex('name', 'person ' + it, 'email', it + '@example.com')
}
people.collate(2, 1, false).each { it[0].addEdge('knows', it[1]) }
graph.tx().commit()
"""
ADD_ONE = "graph.addVertex('name', 'person ' + n, 'email', n + '@example.com'); graph.tx().commit()"
FIND_BY_EMAIL = """
(1..count).findAll { graph.traversal().V().has('email', it + '@example.com').hasNext() }.size()
"""
FIND_BY_NAME = "graph.traversal().V().has('name', textContains('person')).count().next()"


@pytest.fixture
def graph(cassandra, opensearch, unique_name, tmp_path):
    graph = janusgraph.Graph(cassandra, opensearch, unique_name, unique_name, tmp_path)
    # The test's commits are quick, so a repair need not wait ten minutes for them.
    graph.write_properties(tmp_path / "graph.properties", {"widescan.commit-margin": "3s"})
    yield graph
    janusgraph.drop(graph)


@pytest.fixture
def server(graph, certificates, tmp_path):
    """It refuses any query that no index answers."""
    # Beside the test's writer, JanusGraph needs more time to hear its own news of an index.
    settings = GRAPH_SETTINGS | {"query.force-index": "true", "log.janusgraph.read-lag-time": 6000}
    properties = graph.write_properties(tmp_path / "server.properties", settings)
    with SecuredServer(tmp_path / "server", properties, certificates) as server:
        yield server


def populate(server, indexed):
    server.evaluate(SCHEMA, indexed=indexed)
    server.evaluate(CHAIN, count=VERTICES)


def number(results):
    (result,) = results
    return result["@value"]


@contextmanager
def adding_vertices(server):
    """Gives the numbers of the vertices that were added while the block ran."""
    added, stopped = [], threading.Event()

    def add():
        for n in itertools.count(VERTICES + 1):
            server.evaluate(ADD_ONE, n=n)
            added.append(n)
            if stopped.wait(0.05):
                return

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(add)
        try:
            yield added
        finally:
            stopped.set()
        writer.result()


def test_add_an_index(guide, graph, server, certificates):
    populate(server, indexed=False)
    variables = {"WIDESCAN_GREMLIN_USERNAME": USER, "WIDESCAN_GREMLIN_PASSWORD": PASSWORD}
    real = {"ws://janusgraph:8182": f"wss://{server.address}"}
    with guide("add-an-index", real, SSL_CERT_FILE=certificates.ca_pem, **variables) as steps:
        assert server.evaluate(steps.take("groovy")) == [True]
        steps.run()
        assert graph.opensearch.count(graph.search_index("byName")) == 0
        with adding_vertices(server) as added:
            printed = steps.run().stdout
            steps.run()
        enabling = steps.take("groovy")
        assert enabling in printed
        server.evaluate(enabling)
        everyone = VERTICES + len(added)
        graph.opensearch.request("POST", f"/{graph.search_index('byName')}/_refresh")
        assert number(server.evaluate(steps.take("groovy"))) == everyone

        assert server.evaluate(steps.take("groovy")) == [True]
        steps.run()
        assert number(server.evaluate(FIND_BY_EMAIL, count=everyone)) == everyone


def damage(store):
    """Makes a ghost of the seventh vertex, and loses the index entries of the next three."""
    cells = store.read()
    lost = {cell_in_row(cells, 7, EXISTS), *(email_entry(cells, n) for n in (8, 9, 10))}
    assert len(lost & cells.keys()) == 4
    store.delete(lost, time.time_ns() // 1000)
    store.graph.opensearch.delete_index(store.graph.search_index("byName"))


def test_recover_a_graph(guide, graph, server, cql, tmp_path):
    populate(server, indexed=True)
    damage(Store(graph, cql))
    with guide("recover-a-graph", {}) as steps:
        steps.run(status=1)
        for _ in ("table", "search index", "repair", "check"):
            steps.run()
    assert "INSERT" in (tmp_path / "ghosts.cql").read_text()
    assert number(server.evaluate(FIND_BY_EMAIL, count=VERTICES)) == VERTICES - 1
    assert number(server.evaluate(FIND_BY_NAME)) == VERTICES - 1
