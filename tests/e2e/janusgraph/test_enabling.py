"""--enable-via, against JanusGraph Servers that are instances of one small graph."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness.docs import examples
from harness.janusgraph_server import GRAPH_SETTINGS, PASSWORD, USER, SecuredServer, StockServer
from harness.search_proxy import SearchProxy
from harness.server import LOOPBACK
from oracle import janusgraph

pytestmark = pytest.mark.slow

VERTICES = 200
# Each test that enables an index has its own. Groovy would run the last name, were it pasted in.
INDEXES = ["stock", "plain", "busy", "repaired", "secure", "sharded", "spare", "partly", "it's$x"]

POPULATE = """
(1..count).each { graph.addVertex('name', 'v' + it, 'city', 'c' + it) }
graph.tx().commit()
"""
DEFINE = """
def m = graph.openManagement()
def key = m.getPropertyKey('name')
names.each { m.buildIndex(it, Vertex.class).addKey(key).buildMixedIndex('search') }
m.commit()
names.each { ManagementSystem.awaitGraphIndexStatus(graph, it).call() }
m = graph.openManagement()
m.updateIndex(m.getGraphIndex('partly'), SchemaAction.DISABLE_INDEX).get()
m.commit()
ManagementSystem.awaitGraphIndexStatus(graph, 'partly').status(SchemaStatus.DISABLED).call()
m = graph.openManagement()
m.addIndexKey(m.getGraphIndex('partly'), m.getPropertyKey('city'))
m.commit()
m = graph.openManagement()
while (m.getGraphIndex('partly').getIndexStatus(m.getPropertyKey('city')).name() == 'INSTALLED') {
  m.rollback()
  Thread.sleep(200)
  m = graph.openManagement()
}
m.rollback()
"""
# What a commit does when Cassandra is slow to take its lock.
FAILED_COMMIT = """
management.getWrappedTx().rollback()
def cause = new org.janusgraph.diskstorage.locking.TemporaryLockingException('slow')
if (cause) throw new org.janusgraph.core.JanusGraphException('Could not commit', cause)
"""
DEFINE_CELL_INDEXES = """
def m = graph.openManagement()
def key = m.getPropertyKey('name')
m.buildIndex('uniqueName', Vertex.class).addKey(key).unique().buildCompositeIndex()
m.buildIndex('uniqueKind', Vertex.class).addKey(m.getPropertyKey('kind')).unique()
    .buildCompositeIndex()
m.buildEdgeIndex(m.getEdgeLabel('knows'), 'byOwnName', Direction.BOTH, key)
m.commit()
['uniqueName', 'uniqueKind'].each { ManagementSystem.awaitGraphIndexStatus(graph, it).call() }
ManagementSystem.awaitRelationIndexStatus(graph, 'byOwnName', 'knows').call().getSucceeded()
"""
STATUS = """
def m = graph.openManagement()
def status = m.getGraphIndex(name).getIndexStatus(m.getPropertyKey('name'))
m.rollback()
status.name()
"""


@pytest.fixture(scope="module")
def graph(cassandra, opensearch, tmp_path_factory):
    name = f"t{uuid.uuid4().hex[:12]}"
    graph = janusgraph.Graph(cassandra, opensearch, name, name, tmp_path_factory.mktemp("graph"))
    graph.write_properties(graph.folder / "graph.properties", GRAPH_SETTINGS)
    yield graph
    janusgraph.drop(graph)


@pytest.fixture(scope="module")
def secured(graph, certificates):
    properties = graph.folder / "graph.properties"
    with SecuredServer(graph.folder / "secured", properties, certificates) as server:
        server.evaluate(
            "def m = graph.openManagement()\n"
            "['name', 'city'].each { m.makePropertyKey(it).dataType(String.class).make() }\n"
            "m.commit()"
        )
        server.evaluate(POPULATE, count=VERTICES)
        server.evaluate(DEFINE, names=INDEXES)
        yield server


@pytest.fixture(scope="module")
def stock(graph, secured):
    with StockServer(graph.folder / "stock", graph.folder / "graph.properties") as server:
        yield server


@pytest.fixture
def reindex(widescan, graph, stock):
    def run(index, *flags, via=f"ws://{stock.address}/gremlin", to=graph.opensearch.url, **options):
        command = ["reindex", graph.source, "--index", index, "--to", to, "--enable-via", via]
        return widescan(*command, *flags, **options)

    return run


@pytest.fixture
def login(certificates):
    return {
        "flags": ["--option", f"widescan.gremlin.ca-file={certificates.ca_pem}"],
        "env": {"WIDESCAN_GREMLIN_USERNAME": USER, "WIDESCAN_GREMLIN_PASSWORD": PASSWORD},
    }


@pytest.fixture
def is_enabled(widescan, graph):
    def ask(index):
        described = json.loads(widescan("describe", graph.source, "--json").expect(0).stdout)
        (found,) = (each for each in described["indexes"] if each["name"] == index)
        return "ENABLED" in json.dumps(found)

    return ask


def documents(graph, index):
    return graph.opensearch.documents(graph.search_index(index))


def test_the_runbook_by_hand(widescan, graph, secured, is_enabled):
    definition, *_ = examples("guides/add-an-index.md", "groovy")
    assert secured.evaluate(definition) == [True]
    job = [graph.folder / "graph.properties", "--index", "byName"]
    next_steps = widescan("reindex", *job, "--resume").expect(0).stdout
    widescan("verify", *job, "--repair").expect(0)
    assert not is_enabled("byName")
    secured.evaluate(next_steps)
    assert is_enabled("byName")


def test_composite_and_vertex_centric_indexes_are_enabled_and_then_discarded(
    reindex, widescan, graph, secured
):
    secured.evaluate(
        "def pair = graph.traversal().V().limit(2).property('kind', 'twin').toList()\n"
        "pair[0].addEdge('knows', pair[1], 'name', 'old friends')\n"
        "graph.tx().commit()"
    )
    assert secured.evaluate(DEFINE_CELL_INDEXES) == [True]

    def statuses():
        described = json.loads(widescan("describe", graph.source, "--json").expect(0).stdout)
        found = {index["name"]: index["status"] for index in described["vertex_centric_indexes"]}
        return found | {index["name"]: index["keys"][0]["status"] for index in described["indexes"]}

    lookups = {
        "uniqueName": "m.getGraphIndex('uniqueName')",
        "byOwnName": "m.getRelationIndex(m.getRelationType('knows'), 'byOwnName')",
    }
    for index, lookup in lookups.items():
        job = (graph.source, "--index", index, "--write-to-cassandra", "--writers-paused")
        assert f"{lookup}, SchemaAction.ENABLE_INDEX" in widescan("reindex", *job).expect(0).stdout
        assert reindex(index, "--write-to-cassandra", "--json").expect(0).summary["enabled"]
        assert statuses()[index] == "ENABLED"
    refused = reindex("uniqueKind", "--write-to-cassandra", "--json").expect(1).summary
    assert (refused["duplicates"], refused["enabled"]) == (1, False)
    assert statuses()["uniqueKind"] == "REGISTERED"

    for index in ("uniqueKind", "byOwnName"):
        job = (graph.source, "--index", index, "--write-to-cassandra")
        lookup = "m.getRelationIndex(m.getRelationType('knows'), name)"
        secured.evaluate(
            "m = graph.openManagement()\n"
            f"m.updateIndex(m.getGraphIndex(name) ?: {lookup}, SchemaAction.DISABLE_INDEX).get()\n"
            "m.commit()",
            name=index,
        )
        secured.evaluate(widescan("discard", *job).expect(0).stdout)
        assert index not in statuses()
    whole = widescan("verify", graph.source, "--json", "--to", graph.opensearch.url)
    assert whole.summary["dropped_entries"] == 0


def test_a_stock_server_enables_the_index(reindex, graph, stock, is_enabled):
    assert not is_enabled("stock")
    result = reindex("stock", "--writers-paused", via=f"ws://{stock.address}").expect(0)
    assert result.stdout == ""
    assert is_enabled("stock")
    assert len(documents(graph, "stock")) == VERTICES
    reindex("stock", "--writers-paused").expect(0)


def test_a_stock_server_takes_an_http_address(reindex, stock, is_enabled):
    reindex("plain", "--writers-paused", via=f"http://{stock.address}").expect(0)
    assert is_enabled("plain")


@pytest.mark.parametrize(("scheme", "index"), [("wss", "secure"), ("https", "it's$x")])
def test_over_tls_with_a_login(reindex, secured, login, scheme, index):
    def attempt(*flags, env):
        via = f"{scheme}://{secured.address}/gremlin"
        return reindex(index, "--writers-paused", *flags, via=via, env=env)

    assert "certificate" in attempt(env=login["env"]).expect(3).stderr
    for env in ({}, login["env"] | {"WIDESCAN_GREMLIN_PASSWORD": "wrong-s3cret"}):
        refused = attempt(*login["flags"], env=env).expect(3)
        assert "WIDESCAN_GREMLIN_PASSWORD" in refused.stderr
        assert "s3cret" not in refused.stderr
    assert secured.evaluate(STATUS, name=index) == ["REGISTERED"]

    attempt(*login["flags"], env=login["env"]).expect(0)
    assert secured.evaluate(STATUS, name=index) == ["ENABLED"]


def test_a_commit_that_cannot_get_its_lock_is_tried_again(reindex, secured, is_enabled):
    faults = [FAILED_COMMIT]

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            script = request["gremlin"]
            if "management.commit()" in script and faults:
                script = script.replace("management.commit()", faults.pop())
            status, reply = secured.post(script, **request["bindings"])
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply)

    with HTTPServer((LOOPBACK, 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        via = f"http://{LOOPBACK}:{relay.server_port}"
        result = reindex("busy", "--writers-paused", "--json", via=via)
        relay.shutdown()
    assert result.expect(0).summary["retries"] >= 1
    assert not faults
    assert is_enabled("busy")


def test_a_repair_comes_first(reindex, graph, opensearch, is_enabled):
    for number in range(VERTICES // 5):
        stray = f"/{graph.search_index('repaired')}/_doc/zz{number}k"
        opensearch.request("PUT", stray, {"name": "gone"})
    refused = reindex("repaired", "--json").expect(1).summary
    assert (refused["enabled"], refused["complete"]) == (False, False)
    assert not is_enabled("repaired")

    assert reindex("repaired", "--json", "--allow-mass-delete").expect(0).summary["enabled"]
    assert len(documents(graph, "repaired")) == VERTICES
    assert is_enabled("repaired")


def test_only_the_last_shard_enables(reindex, graph, is_enabled, tmp_path):
    reindex("sharded", "--shard", "1/2", "--ledger", tmp_path).expect(0)
    assert not is_enabled("sharded")
    reindex("sharded", "--shard", "0/2", "--ledger", tmp_path).expect(0)
    assert is_enabled("sharded")
    assert len(documents(graph, "sharded")) == VERTICES


def test_a_failed_run_enables_nothing(reindex, opensearch, is_enabled):
    with SearchProxy(opensearch, lambda _: 400) as proxy:
        reindex("spare", "--writers-paused", to=proxy.url).expect(3)
    assert proxy.faults
    assert not is_enabled("spare")


def test_mistakes_are_found_before_the_first_write(
    reindex, graph, stock, opensearch, dead_address, is_enabled
):
    with SearchProxy(opensearch) as proxy:

        def refusal(status, index, *flags, **options):
            result = reindex(index, "--writers-paused", *flags, to=proxy.url, **options)
            return result.expect(status).stderr

        assert dead_address in refusal(4, "spare", via=f"ws://{dead_address}")
        assert "upgrade to WebSocket" in refusal(3, "spare", via=f"ws://{opensearch.address}")
        assert "ws://HOST" in refusal(2, "spare", via=stock.address)
        assert "s3cret" not in refusal(2, "spare", via=f"ws://me:s3cret@{stock.address}")
        assert "gremlin.graph=NAME" in refusal(3, "spare", "--option=widescan.gremlin.graph=other")
        assert graph.prefix in refusal(2, "spare", "--option=index.search.index-name=other")
        assert "DISABLED keys, which are not written: name" in refusal(2, "partly")
        reindex("spare", "--writers-paused", "--dry-run", to=proxy.url).expect(0)
    assert not proxy.bulks
    assert not is_enabled("spare")


def test_the_server_of_another_graph_is_refused(widescan, twin, stock, graph):
    via = ["--enable-via", f"ws://{stock.address}", "--writers-paused"]
    assert graph.keyspace in widescan("reindex", *twin.args(), *via).expect(2).stderr
    assert not twin.documents()
