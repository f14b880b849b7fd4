"""OpenSearch, and the few requests that tests make of it."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self

from harness.cache import CACHE, conda_environment
from harness.java import QUICK_START
from harness.server import Launch, Server, free_ports, shared_ports

_LOG4J = """appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d %p %c{1} %m%n
rootLogger.level = info
rootLogger.appenderRef.out.ref = out
"""


class SearchError(RuntimeError):
    pass


class OpenSearch(Server):
    """One node. Use `shared` or `private`: under root, the user nobody must reach the folder."""

    def __init__(
        self, folder: Path, ports: list[int], jvm: tuple[str, ...], settings: Mapping[str, object]
    ):
        port, self._transport_port = ports
        super().__init__(folder, port)
        self.url = f"http://{self.address}"
        self._jvm = jvm
        self._settings = dict(settings)

    @classmethod
    def shared(cls) -> Self:
        jvm = ("-Xms2g", "-Xmx2g", "-XX:+UseParallelGC")
        return cls(CACHE / "servers" / "opensearch", shared_ports(29200, 29300), jvm, {})

    @classmethod
    @contextmanager
    def private(cls, settings: Mapping[str, object] | None = None) -> Iterator[Self]:
        """A running, empty server that is deleted afterwards. `settings` go into opensearch.yml."""
        with tempfile.TemporaryDirectory(prefix="opensearch-", dir=CACHE) as folder:
            jvm = ("-Xms512m", "-Xmx512m", *QUICK_START)
            with cls(Path(folder), free_ports(2), jvm, settings or {}) as server:
                yield server

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Sends `body` (bytes as they are, anything else as JSON) and parses the reply."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        with closing(HTTPConnection(self.address, timeout=300)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            reply = response.read()
        if response.status >= 300:
            raise SearchError(f"{method} {path}: {response.status} {reply[:2000]!r}")
        return json.loads(reply)

    def count(self, index: str) -> int:
        """How many documents a search finds now, without a refresh."""
        return self.request("GET", f"/{index}/_count")["count"]

    def documents(self, index: str) -> dict[str, Any]:
        """Every document by its id, after a refresh."""
        self.request("POST", f"/{index}/_refresh")
        documents = {}
        page = self.request("POST", f"/{index}/_search?scroll=5m", {"size": 10000, "sort": "_doc"})
        while hits := page["hits"]["hits"]:
            documents.update((hit["_id"], hit["_source"]) for hit in hits)
            scroll = {"scroll": "5m", "scroll_id": page["_scroll_id"]}
            page = self.request("POST", "/_search/scroll", scroll)
        self.request("DELETE", "/_search/scroll", {"scroll_id": page["_scroll_id"]})
        return documents

    def delete_index(self, index: str) -> None:
        self.request("DELETE", f"/{index}?ignore_unavailable=true")

    def _is_ready(self) -> bool:
        with suppress(OSError, SearchError):
            health = self.request("GET", "/_cluster/health?wait_for_status=yellow&timeout=1s")
            return health["initializing_shards"] == 0
        return False

    def _configure(self) -> Launch:
        prefix = conda_environment("opensearch")
        home = prefix / "libexec" / "opensearch"
        (home / "plugins").mkdir(exist_ok=True)
        config, data, logs, temp = (self.folder / n for n in ("config", "data", "logs", "tmp"))
        for folder in (config, data, logs, temp):
            folder.mkdir(exist_ok=True)

        settings = {
            "path.data": str(data),
            "path.logs": str(logs),
            "network.host": self.host,
            "http.port": self.port,
            "transport.port": self._transport_port,
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": False,
            # Uncollected garbage would trip the breaker on so small a heap.
            "indices.breaker.total.use_real_memory": False,
            # JanusGraph refuses a server that does not report an Elasticsearch version.
            "compatibility.override_main_response_version": True,
        } | self._settings
        jvm = [*self._jvm, f"-Djava.io.tmpdir={temp}", "-Djava.security.manager=allow"]
        lines = (f"{name}: {json.dumps(value)}\n" for name, value in settings.items())
        (config / "opensearch.yml").write_text("".join(lines))
        (config / "jvm.options").write_text("\n".join(jvm))
        (config / "log4j2.properties").write_text(_LOG4J)

        # OpenSearch refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            for folder in (self.folder, config, data, logs, temp):
                shutil.chown(folder, user)
        environment = {
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(temp),
        }
        return Launch([str(home / "bin" / "opensearch")], environment, user)
