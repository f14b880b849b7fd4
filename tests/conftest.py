"""Fixtures for every test. A server starts when the first test asks for it."""

import socket
import uuid

import pytest

from harness.cassandra import LATEST, RELEASES, Cassandra
from harness.elasticsearch import RELEASES as ELASTICSEARCHES
from harness.minio import Minio
from harness.opensearch import ENVIRONMENTS as OPENSEARCHES
from harness.opensearch import OpenSearch
from harness.process import Widescan
from harness.seaweedfs import SeaweedFs
from harness.server import LOOPBACK
from harness.tables import temporary_keyspace
from harness.tls import Certificates
from oracle import janusgraph


def pytest_addoption(parser):
    parser.addoption("--cassandra", choices=RELEASES, default=LATEST, help="its version")
    searches = [*ELASTICSEARCHES, *OPENSEARCHES]
    parser.addoption("--search", choices=searches, default="9.2", help="for tests/e2e/search")
    parser.addoption("--s3", choices=["minio", "seaweedfs"], default="minio", help="the S3 server")


def pytest_collection_modifyitems(config, items):
    """Leaves out the tests of features that the chosen servers do not have."""

    def applies(item):
        since = item.get_closest_marker("cassandra_since")
        versions = item.get_closest_marker("search_versions")
        if since and since.args[0] > config.getoption("cassandra"):
            return False
        return not versions or config.getoption("search") in versions.args

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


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
def shared_cassandra():
    with Cassandra.shared().borrowed() as server:
        yield server


@pytest.fixture(scope="session")
def cassandra(request, tmp_path_factory):
    """The shared server, unless --cassandra asks for an older one, which has no graphs."""
    version = request.config.getoption("cassandra")
    if version == LATEST:
        yield request.getfixturevalue("shared_cassandra")
        return
    with Cassandra(tmp_path_factory.mktemp("cassandra"), version=version) as server:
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
def minio(request, tmp_path_factory):
    """The shared server, unless --s3 asks for another."""
    is_minio = request.config.getoption("s3") == "minio"
    chosen = Minio.shared().borrowed() if is_minio else SeaweedFs(tmp_path_factory.mktemp("s3"))
    with chosen as server:
        yield server


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def unique_name():
    """A name for a keyspace, index or bucket that no other run on the shared servers has."""
    return f"t{uuid.uuid4().hex[:12]}"


@pytest.fixture
def bucket(minio, unique_name):
    """The name of a new, empty bucket."""
    files = minio.filesystem()
    files.create_dir(unique_name)
    yield unique_name
    files.delete_dir(unique_name)


@pytest.fixture
def dead_address():
    """A loopback address that refuses connections, held so that nothing else can take it."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{holder.getsockname()[1]}"


@pytest.fixture(scope="session")
def rich_graph(shared_cassandra, opensearch):
    """Every value type, cell layout and kind of index."""
    return janusgraph.load(janusgraph.RICH, shared_cassandra, opensearch)


@pytest.fixture(scope="session")
def custom_graph(shared_cassandra, opensearch):
    """String and custom long ids, 256 partitions, and fields named by id."""
    return janusgraph.load(janusgraph.CUSTOM, shared_cassandra, opensearch)


@pytest.fixture(scope="session")
def supernode_graph(shared_cassandra, opensearch):
    """A vertex with 200,000 edges."""
    return janusgraph.load(janusgraph.SUPERNODE, shared_cassandra, opensearch)
