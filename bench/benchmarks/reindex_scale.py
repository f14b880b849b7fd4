"""Reindexes a million vertices whose degrees have a long tail, beside a tenth as many."""

from contextlib import ExitStack

from bench.bench import Bench, Contender
from bench.graphs import INDEX, empty_index, settled
from oracle import janusgraph


def reindex(bench: Bench, vertices: int, cleanup: ExitStack) -> Contender:
    graph = settled(bench, janusgraph.long_tail(vertices))
    target = cleanup.enter_context(graph.twin(INDEX))
    return Contender(
        f"widescan, {vertices:,} vertices",
        ["widescan", "reindex", *target.args(), "--memory", "64MiB"],
        answer=lambda _: vertices - graph.opensearch.count(target.name),
        prepare=lambda: empty_index(target),
    )


def run(bench: Bench) -> None:
    with ExitStack() as cleanup:
        small, large = (reindex(bench, bench.scaled(n), cleanup) for n in (100_000, 1_000_000))
        times = bench.compare("Reindex ten times the vertices", [small, large], expected=0)
    times.growth(small, large)
