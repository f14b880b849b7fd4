"""Turns recorded cells of 100,000 vertices into bulk bodies, on one core and with no server."""

from bench.bench import Bench, Contender, reported
from bench.graphs import INDEX, people_graph
from harness.cache import ROOT

PROGRAM = ROOT / "build" / "release" / "bench" / "decode_documents"
# One pass is too short to time steadily.
PASSES = 20


def run(bench: Bench) -> None:
    graph, vertices = people_graph(bench)
    ours = Contender(
        "widescan",
        [PROGRAM, graph.source, INDEX, PASSES],
        answer=lambda result: reported(result)["rows"],
        times_itself=True,
    )
    decoded = PASSES * vertices
    title = f"Decode {vertices:,} vertices into bulk bodies, {PASSES} times"
    times = bench.compare(title, [ours], decoded)
    times.figure("Million vertices a second", decoded / times[ours].seconds / 1e6, at_least=1)
