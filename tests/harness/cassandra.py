"""Apache Cassandra, run from its Maven jars."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, Session
from cassandra.policies import WhiteListRoundRobinPolicy

from harness.cache import CACHE
from harness.java import QUICK_START, jdk_tool, maven_jars
from harness.server import LOOPBACK, Launch, Server, free_ports, shared_ports, wait_until
from harness.tls import STORE_PASSWORD, Certificates

SUPERUSER = ("cassandra", "cassandra")

RELEASES = {"3.11": "3.11.19", "4.0": "4.0.17", "4.1": "4.1.10", "5.0": "5.0.9"}
LATEST = "5.0"

_OPENED_PACKAGES = {
    "java.base": (
        "jdk.internal.misc jdk.internal.ref jdk.internal.loader jdk.internal.reflect "
        "jdk.internal.math jdk.internal.module jdk.internal.util.jar sun.nio.ch java.io java.nio "
        "java.lang java.lang.reflect java.lang.module java.math java.net java.util "
        "java.util.concurrent java.util.concurrent.atomic"
    ),
    "jdk.management": "com.sun.management.internal",
    "java.management": "com.sun.jmx.remote.security",
    "java.management.rmi": "com.sun.jmx.remote.internal.rmi",
    "java.rmi": "sun.rmi.registry sun.rmi.server",
    "java.sql": "java.sql",
}
_OPENS = [
    f"--add-opens={module}/{package}=ALL-UNNAMED"
    for module, packages in _OPENED_PACKAGES.items()
    for package in packages.split()
]

_LOGBACK = """<configuration>
<appender name="out" class="ch.qos.logback.core.ConsoleAppender">
<encoder><pattern>%date %level %logger{0} %msg%n</pattern></encoder></appender>
<root level="INFO"><appender-ref ref="out"/></root></configuration>"""


class Cassandra(Server):
    """One node. `login` asks for a password (see SUPERUSER); `settings` go into cassandra.yaml."""

    def __init__(
        self,
        folder: Path,
        *,
        version: str = LATEST,
        datacenter: str | None = None,
        host: str = LOOPBACK,
        ports: list[int] | None = None,
        partitioner: str = "Murmur3Partitioner",
        login: bool = False,
        tls: Certificates | None = None,
        client_certificates: bool = False,
        settings: Mapping[str, object] | None = None,
        jvm: tuple[str, ...] = ("-Xmx768m", *QUICK_START),
    ):
        port, self._storage_port, self._jmx_port = ports or free_ports(3)
        super().__init__(folder, port, host)
        self.version = version
        self._datacenter = datacenter
        self._partitioner = partitioner
        self._login = login
        self._tls = tls
        self._client_certificates = client_certificates
        self._settings = dict(settings or {})
        self._jvm = jvm

    @classmethod
    def shared(cls) -> Self:
        return cls(
            CACHE / "servers" / "cassandra",
            ports=shared_ports(29042, 29043, 29044),
            jvm=("-Xms2g", "-Xmx2g", "-XX:+UseParallelGC"),
        )

    @property
    def has_vectors(self) -> bool:
        return self.version >= "5.0"

    @contextmanager
    def session(self) -> Iterator[Session]:
        """A session of the Python driver that talks to this node only, as the superuser."""
        profile = ExecutionProfile(WhiteListRoundRobinPolicy([self.host]), request_timeout=120)
        with Cluster(
            [self.host],
            self.port,
            protocol_version=4,
            auth_provider=PlainTextAuthProvider(*SUPERUSER) if self._login else None,
            ssl_context=self._tls.client_context() if self._tls else None,
            execution_profiles={EXEC_PROFILE_DEFAULT: profile},
            connect_timeout=60,
            control_connection_timeout=60,
            schema_metadata_enabled=False,
        ) as cluster:
            yield cluster.connect()

    def nodetool(self, *args: str) -> str:
        command = [*self._java(), *QUICK_START, "-cp", f"{self._jars()}/*"]
        command += [f"-Dlogback.configurationFile={self.folder / 'logback.xml'}"]
        command += ["org.apache.cassandra.tools.NodeTool", "-h", LOOPBACK]
        return subprocess.check_output([*command, "-p", str(self._jmx_port), *args], text=True)

    def _java(self) -> list[str]:
        return [jdk_tool("java"), *_OPENS] if self.version >= "5.0" else [jdk_tool("java", "java8")]

    def _jars(self) -> Path:
        parts = ("all", "thrift") if self.version < "4.0" else ("all",)
        release = RELEASES[self.version]
        return maven_jars([f"org.apache.cassandra:cassandra-{part}:{release}" for part in parts])

    def _is_ready(self) -> bool:
        if not super()._is_ready():
            return False
        # The superuser is created in the background, on the first start only.
        superuser = self.folder / "superuser-created"
        if self._login and "Created default superuser" in self.log.read_text():
            superuser.touch()
        return not self._login or superuser.exists()

    def _yaml(self) -> dict[str, object]:
        seed = f"{LOOPBACK}:{self._storage_port}" if self.version >= "4.0" else LOOPBACK
        seeds = {
            "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
            "parameters": [{"seeds": seed}],
        }
        yaml: dict[str, object] = {
            "cluster_name": "widescan",
            "num_tokens": 16,
            "partitioner": f"org.apache.cassandra.dht.{self._partitioner}",
            "endpoint_snitch": "GossipingPropertyFileSnitch"
            if self._datacenter
            else "SimpleSnitch",
            "listen_address": self.host,
            "rpc_address": self.host,
            "native_transport_port": self.port,
            "storage_port": self._storage_port,
            "seed_provider": [seeds],
            "commitlog_sync": "periodic",
            "start_native_transport": True,
            # Only these older spellings of the settings with units work in every version.
            "commitlog_sync_period_in_ms": 10_000,
            "commitlog_total_space_in_mb": 512,
            "auto_bootstrap": False,
            "auto_snapshot": False,
            # A busy test machine must not look like a failing server.
            "read_request_timeout_in_ms": 60_000,
            "range_request_timeout_in_ms": 60_000,
            "write_request_timeout_in_ms": 60_000,
            "request_timeout_in_ms": 60_000,
            "batch_size_warn_threshold_in_kb": 8192,
            "batch_size_fail_threshold_in_kb": 16384,
            "unlogged_batch_across_partitions_warn_threshold": 100_000,
        }
        if self.version < "4.0":
            yaml["start_rpc"] = False  # Two such servers would both take Thrift's port.
        if self.version >= "5.0":
            yaml["native_transport_timeout"] = "60s"
        if self._login:
            yaml |= {"authenticator": "PasswordAuthenticator", "authorizer": "CassandraAuthorizer"}
        if self._tls:
            yaml["client_encryption_options"] = {
                "enabled": True,
                "optional": False,
                "require_client_auth": self._client_certificates,
                "store_type": "PKCS12",
                "keystore": str(self._tls.server_pkcs12),
                "keystore_password": STORE_PASSWORD,
                "truststore": str(self._tls.truststore()),
                "truststore_password": STORE_PASSWORD,
            }
        return yaml | self._settings

    def _configure(self) -> Launch:
        jars = self._jars()
        config, logback = self.folder / "cassandra.yaml", self.folder / "logback.xml"
        config.write_text(json.dumps(self._yaml(), indent=2))
        logback.write_text(_LOGBACK)
        properties = {
            "cassandra.config": config.as_uri(),
            "cassandra.storagedir": self.folder / "data",
            "cassandra-foreground": "yes",
            "cassandra.jmx.local.port": self._jmx_port,
            "cassandra.skip_wait_for_gossip_to_settle": 0,
            "cassandra.superuser_setup_delay_ms": 0,
            "cassandra.shutdown_announce_in_ms": 0,
            # Otherwise every schema change flushes a dozen system tables to disk.
            "cassandra.test.flush_local_schema_changes": "false",
            "jdk.attach.allowAttachSelf": "true",
            "logback.configurationFile": logback,
        }
        if self._datacenter:
            place = self.folder / "cassandra-rackdc.properties"
            place.write_text(f"dc={self._datacenter}\nrack=rack1\n")
            properties["cassandra-rackdc.properties"] = place.as_uri()
        command = [*self._java(), *self._jvm]
        command += [f"-D{name}={value}" for name, value in properties.items()]
        command += [f"-javaagent:{next(jars.glob('jamm-*.jar'))}", "-cp", f"{jars}/*"]
        return Launch([*command, "org.apache.cassandra.service.CassandraDaemon"])


@contextmanager
def cassandra_cluster(
    folder: Path, size: int = 3, datacenters: Sequence[str] = (), **options: Any
) -> Iterator[list[Cassandra]]:
    """A private ring on 127.0.0.1, .2 and so on, every node on the same CQL port.

    `datacenters` has one name for each node, or none. `options` go to each node.
    """
    port, storage_port, *jmx_ports = free_ports(2 + size)
    nodes = [
        Cassandra(
            folder / f"node{n}",
            host=f"127.0.0.{n}",
            ports=[port, storage_port, jmx_port],
            datacenter=datacenters[n - 1] if datacenters else None,
            **options,
        )
        for n, jmx_port in enumerate(jmx_ports, start=1)
    ]

    def sees_whole_ring(session: Session) -> bool:
        peers = session.execute("SELECT tokens FROM system.peers_v2")
        return sum(1 for peer in peers if peer.tokens) == size - 1

    with ExitStack() as stack:
        for node in nodes:
            stack.enter_context(node)
        for node in nodes:
            with node.session() as session:
                wait_until(lambda: sees_whole_ring(session), f"{node.address} to see its peers")
        yield nodes
