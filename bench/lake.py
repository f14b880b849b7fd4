"""A table of orders as Parquet files, and the contenders that read three of its six columns."""

import shlex
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import LocalFileSystem, copy_files

from bench.bench import Bench, Contender, reported
from bench.floors import parquet as peer_script
from bench.floors.parquet import COLUMNS, STALL_SECONDS
from bench.results import Comparison
from harness.cache import cached
from harness.process import Result, run
from harness.relay import Relay

ROWS = 14_000_000
PEERS = ("pyarrow==27.*", "polars==2.2.*", "datafusion==55.*", "numpy")
# Each peer's ways to read, of which the fastest is timed.
VARIANTS = {
    "pyarrow 27": ("pyarrow-batches", "pyarrow-table"),
    "Polars 2.2": ("polars-batches", "polars-frame"),
    "DataFusion 55": ("datafusion",),
}


def orders(rows: int, seed: int = 1) -> pa.Table:
    random = np.random.default_rng(seed)

    def drawn(pattern: str, count: int) -> pa.Array:
        return pa.array(map(pattern.format, range(count))).take(random.integers(count, size=rows))

    return pa.table(
        {
            "id": np.arange(rows),
            "region": drawn("region-{:03}", 200),
            "customer": random.integers(2**44, size=rows),
            "amount": random.random(rows) * 1000,
            "status": drawn("status-{}", 5),
            "quantity": random.integers(100, size=rows, dtype=np.int32),
        }
    )


def write_orders(rows: int, *, files: int = 1, row_groups: int = 1) -> Path:
    """The file or, if there are several, their folder."""

    def write(folder: Path) -> None:
        table = orders(rows)
        (folder / "orders").mkdir()
        for index in range(files):
            first, end = rows * index // files, rows * (index + 1) // files
            pq.write_table(
                table.slice(first, end - first),
                folder / "orders" / f"part-{index:05}.parquet",
                row_group_size=-(-(end - first) // row_groups),
                compression="zstd",
            )

    folder = cached(f"lake/{rows}-{files}-{row_groups}", write) / "orders"
    return folder if files > 1 else folder / "part-00000.parquet"


@dataclass
class Readers:
    """Makes contenders for one address. None hashes rows while it is timed: an answer comes from a
    further run."""

    bench: Bench
    address: str
    env: Mapping[str, str] = field(default_factory=dict)
    relay: Relay | None = None

    def widescan(self, *flags: object, stalls: bool = False) -> Contender:
        export = ["widescan", "export", self.address, "--columns", ",".join(COLUMNS), "--quiet"]
        read = shlex.join(map(str, [*export, "--format", "arrow", *flags]))
        drain = f"| (sleep {STALL_SECONDS}; cat >/dev/null)" if stalls else ">/dev/null"
        digest = shlex.join(map(str, [*self._peer_command("stdin"), "--digest"]))
        return Contender(
            " ".join(map(str, ["widescan", *flags])),
            ["bash", "-o", "pipefail", "-c", f"{read} {drain}"],
            answer=lambda _: self._digest(["bash", "-o", "pipefail", "-c", f"{read} | {digest}"]),
            env=self.env,
        )

    def peer(self, name: str, way: str, *flags: object) -> Contender:
        command = [*self._peer_command(way), *flags]
        return Contender(
            f"{name} ({way})",
            command,
            answer=lambda _: self._digest([*command, "--digest"]),
            env=self.env,
            times_itself=True,
        )

    def peers(self, *flags: object) -> list[Contender]:
        return [
            self.bench.fastest([self.peer(name, way, *flags) for way in ways])
            for name, ways in VARIANTS.items()
        ]

    def streaming_peers(self, *flags: object) -> list[Contender]:
        return [self.peer(name, ways[0], *flags) for name, ways in VARIANTS.items()]

    def bytes_fetched(self, contender: Contender) -> int:
        assert self.relay is not None
        before = self.relay.reply_bytes
        contender.run()
        return self.relay.reply_bytes - before

    def _peer_command(self, way: str) -> list[object]:
        return [self.bench.peers(*PEERS) / "python", "-P", peer_script.__file__, way, self.address]

    def _digest(self, command: Sequence[object]) -> object:
        result: Result = run(command, env=self.env, timeout=None).expect(0)
        return reported(result)["digest"]


@contextmanager
def behind_relay(bench: Bench, path: Path) -> Iterator[Readers]:
    """Puts a file or a folder on MinIO, 30 ms away and at 50 MB/s a connection."""
    minio = bench.minio
    s3 = minio.filesystem()
    bucket = f"bench-{uuid.uuid4().hex[:12]}"
    s3.create_dir(bucket)
    key = f"{bucket}/{path.name}"
    copy_files(str(path), key, source_filesystem=LocalFileSystem(), destination_filesystem=s3)
    try:
        with Relay(minio.host, minio.port, delay_seconds=0.03, bytes_per_second=50e6) as relay:
            address = f"s3://{key}{'/' if path.is_dir() else ''}"
            yield Readers(bench, address, minio.environment(relay.address), relay)
    finally:
        s3.delete_dir(bucket)


def compare_with_fastest(
    times: Comparison,
    ours: Contender,
    peers: Sequence[Contender],
    speedup: float,
    rss_share: float | None = None,
) -> None:
    best = min((times[peer] for peer in peers), key=lambda sample: sample.seconds)
    ratio = best.seconds / times[ours].seconds
    times.figure("The fastest peer's time over ours", ratio, at_least=speedup)
    share = times[ours].peak_rss_bytes / best.peak_rss_bytes
    times.figure("Our peak RSS over that peer's", share, at_most=rss_share)
