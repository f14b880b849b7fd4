"""Fixtures for every test. A server starts when the first test asks for it."""

import socket
import uuid

import pytest

from harness.cassandra import Cassandra
from harness.minio import Minio
from harness.opensearch import OpenSearch
from harness.process import Widescan
from harness.server import LOOPBACK
from harness.tables import temporary_keyspace
from harness.tls import Certificates
from oracle import janusgraph


@pytest.fixture(scope="session", autouse=True)
def state_home(tmp_path_factory):
    """Keeps the ledgers of test runs out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("state")
        patch.setenv("XDG_STATE_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def widescan():
    return Widescan()


@pytest.fixture(scope="session")
def cassandra():
    with Cassandra.shared().borrowed() as server:
        yield server


@pytest.fixture(scope="session")
def cql(cassandra):
    """A session of the Python driver on the shared Cassandra."""
    with cassandra.session() as session:
        yield session


@pytest.fixture(scope="session")
def keyspace(cassandra, cql):
    with temporary_keyspace(cql, cassandra.address) as keyspace:
        yield keyspace


@pytest.fixture(scope="session")
def opensearch():
    with OpenSearch.shared().borrowed() as server:
        yield server


@pytest.fixture(scope="session")
def minio():
    with Minio.shared().borrowed() as server:
        yield server


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def unique_name():
    """A name for a keyspace, index or bucket that no other run on the shared servers has."""
    return f"t{uuid.uuid4().hex[:12]}"


@pytest.fixture
def dead_address():
    """A loopback address that refuses connections, held so that nothing else can take it."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{holder.getsockname()[1]}"


@pytest.fixture(scope="session")
def rich_graph(cassandra, opensearch):
    """Every value type, cell layout and kind of index."""
    return janusgraph.load(janusgraph.RICH, cassandra, opensearch)


@pytest.fixture(scope="session")
def custom_graph(cassandra, opensearch):
    """String and custom long ids, 256 partitions, and fields named by id."""
    return janusgraph.load(janusgraph.CUSTOM, cassandra, opensearch)


@pytest.fixture(scope="session")
def supernode_graph(cassandra, opensearch):
    """A vertex with 200,000 edges."""
    return janusgraph.load(janusgraph.SUPERNODE, cassandra, opensearch)
