"""`./dev demo`: real JanusGraph writes a graph, widescan builds its index, JanusGraph uses it."""

import shlex
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from harness.cassandra import Cassandra
from harness.opensearch import OpenSearch
from oracle import janusgraph

VERTICES = 5000
INDEX = "byName"
WANTED = "person 42"


def step(text: str) -> None:
    print(f"\n== {text}", flush=True)


def widescan(*args: str, cwd: Path) -> None:
    print(f"$ {shlex.join(['widescan', *args])}", flush=True)
    subprocess.run(["widescan", *args], cwd=cwd, check=True)


def main() -> None:
    with ExitStack() as stack:
        step("Starting Cassandra and OpenSearch on loopback (the first run downloads them)")
        cassandra = stack.enter_context(Cassandra.shared().borrowed())
        opensearch = stack.enter_context(OpenSearch.shared().borrowed())

        step(f"JanusGraph writes {VERTICES:,} vertices, then defines the index {INDEX}")
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="widescan-demo-")))
        name = f"demo_{uuid.uuid4().hex[:6]}"
        graph = janusgraph.Graph(cassandra, opensearch, name, name, folder)
        stack.callback(janusgraph.drop, graph)
        people = janusgraph.people(VERTICES)
        # On a busy machine, the default lets JanusGraph miss its own news of the index.
        patience = {"log.janusgraph.read-lag-time": 4000}
        janusgraph.write(replace(people, settings={**people.settings, **patience}), graph)
        # With force-index, JanusGraph refuses a query that no index answers.
        file = graph.write_properties(folder / "graph.properties", {"query.force-index": "true"})
        widescan("describe", file.name, cwd=folder)
        print(f"The search index holds {opensearch.count(graph.search_index(INDEX)):,} documents.")

        step("widescan fills the index")
        widescan("reindex", file.name, "--index", INDEX, cwd=folder)
        print(f"The search index holds {opensearch.count(graph.search_index(INDEX)):,} documents.")

        step("JanusGraph enables the index and answers a query with it")
        print(f"gremlin> g.V().has('name', '{WANTED}').elementMap()", flush=True)
        found = janusgraph.JANUSGRAPH.run("Operate", file, "enable-and-find", INDEX, "name", WANTED)
        if WANTED not in found:
            sys.exit("The query found nothing.")
        print(f"==> {found}")


main()
