"""Exports a Cassandra table, and one of ten times the rows. Loading them takes a while, once."""

import sys
from dataclasses import replace

from bench import tables
from bench.bench import Bench, Contender


def checked_export(bench: Bench, size: int) -> Contender:
    table, rows = tables.orders(bench, size)
    export = tables.export(bench, table, "parquet")
    export.run()
    if (found := tables.contents(bench.scratch / f"{table}.parquet")[0]) != rows:
        sys.exit(f"{export.name} wrote {found} rows, not {rows}")
    return replace(export, answer=None)


def run(bench: Bench) -> None:
    exports = [checked_export(bench, size) for size in (1_000_000, 10_000_000)]
    bench.compare("Export ten times the rows", exports).growth(*exports)
