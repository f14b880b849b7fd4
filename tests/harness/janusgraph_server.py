"""JanusGraph Server, the Gremlin Server that JanusGraph ships."""

import base64
import json
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

from harness.java import QUICK_START, jdk_tool, maven_jars
from harness.server import Launch, Server, free_ports
from harness.tls import STORE_PASSWORD, Certificates

USER = "operator"
PASSWORD = "gremlin-s3cret"
_PASSWORD_BCRYPT = "$2a$04$widescanwidescanwidesuQ5aJEMnFRvo13EaHcBtYj0eKk7K0e7S"
_LOGINS = f"""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="labelV" for="node" attr.name="labelV" attr.type="string"/>
<key id="username" for="node" attr.name="username" attr.type="string"/>
<key id="password" for="node" attr.name="password" attr.type="string"/>
<graph id="G" edgedefault="directed"><node id="1"><data key="labelV">user</data>
<data key="username">{USER}</data><data key="password">{_PASSWORD_BCRYPT}</data></node></graph>
</graphml>"""

# A served graph needs these beside its addresses.
GRAPH_SETTINGS = {
    "gremlin.graph": "org.janusgraph.core.JanusGraphFactory",
    "storage.cql.request-timeout": 120_000,
    "ids.authority.wait-time": 50,
    "log.janusgraph.read-interval": 200,
    "log.janusgraph.send-delay": 0,
    # The defaults fail on a busy machine.
    "log.janusgraph.read-lag-time": 2000,
    "storage.lock.wait-time": 500,
    "index.search.elasticsearch.create.ext.number_of_replicas": 0,
}

_ARTIFACTS = (
    *(f"org.janusgraph:janusgraph-{part}:1.1.0" for part in ("server", "cql", "es")),
    "org.slf4j:slf4j-simple:1.7.36",
    # Maven would otherwise choose an older version than JanusGraph calls.
    "org.apache.commons:commons-lang3:3.17.0",
)
_GREMLIN = "org.apache.tinkerpop.gremlin.server"
_PLUGIN = "org.janusgraph.graphdb.tinkerpop.plugin.JanusGraphGremlinPlugin"


class StockServer(Server):
    """As it comes: WebSocket only, with no login. The graph of `properties` is `graph`."""

    def __init__(self, folder: Path, properties: Path):
        super().__init__(folder, *free_ports(1))
        self._properties = properties

    def _is_ready(self) -> bool:
        # It binds late, and until then the port could be another program's.
        return "Channel started" in self.log.read_text()

    def _settings(self) -> dict[str, Any]:
        return {
            "host": self.host,
            "port": self.port,
            "evaluationTimeout": 240_000,
            "graphs": {"graph": str(self._properties)},
            "scriptEngines": {"gremlin-groovy": {"plugins": {_PLUGIN: {}}}},
        }

    def _configure(self) -> Launch:
        file = self.folder / "server.yaml"
        file.write_text(json.dumps(self._settings()))
        java = [jdk_tool("java"), *QUICK_START, "-Xmx512m", "-cp", f"{maven_jars(_ARTIFACTS)}/*"]
        return Launch([*java, "org.janusgraph.graphdb.server.JanusGraphServer", str(file)])


class SecuredServer(StockServer):
    """WebSocket and HTTP, both over TLS and with a login."""

    def __init__(self, folder: Path, properties: Path, certificates: Certificates):
        super().__init__(folder, properties)
        self._certificates = certificates

    def evaluate(self, script: str, **bindings: object) -> Any:
        """The script's results, in GraphSON 3."""
        status, reply = self.post(script, **bindings)
        assert status == 200, (status, reply[:4000])
        return json.loads(reply)["result"]["data"]["@value"]

    def post(self, script: str, **bindings: object) -> tuple[int, bytes]:
        """The status and the body of the reply."""
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        body = json.dumps({"gremlin": script, "bindings": bindings})
        context = self._certificates.client_context()
        with closing(HTTPSConnection(self.address, context=context)) as connection:
            connection.request("POST", "/", body, {"Authorization": f"Basic {login}"})
            response = connection.getresponse()
            return response.status, response.read()

    def _settings(self) -> dict[str, Any]:
        logins = self.folder / "logins.properties"
        logins.with_suffix(".xml").write_text(_LOGINS)
        logins.write_text(
            "gremlin.graph=org.apache.tinkerpop.gremlin.tinkergraph.structure.TinkerGraph\n"
            "gremlin.tinkergraph.graphFormat=graphml\n"
            f"gremlin.tinkergraph.graphLocation={logins.with_suffix('.xml')}\n"
        )
        return super()._settings() | {
            "channelizer": f"{_GREMLIN}.channel.WsAndHttpChannelizer",
            "ssl": {
                "enabled": True,
                "keyStore": str(self._certificates.server_pkcs12),
                "keyStoreType": "PKCS12",
                "keyStorePassword": STORE_PASSWORD,
            },
            "authentication": {
                "authenticator": f"{_GREMLIN}.auth.SimpleAuthenticator",
                "authenticationHandler": f"{_GREMLIN}.handler"
                ".SaslAndHttpBasicAuthenticationHandler",
                "config": {"credentialsDb": str(logins)},
            },
        }
