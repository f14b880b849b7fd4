"""Bounds the memory of DataFusion's own sorts, joins and groups, or warns that nothing did."""

import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import datafusion

from widescan import _native
from widescan._errors import UsageError
from widescan._request import Address

_MIB = 2**20
# Each partition has its own sorts and groups, and each of those needs room for some batches.
_PARTITION_BYTES = 128 * _MIB
_BYTES_PER_BATCH_ROW = 32 * 1024
# A merge of spilled runs would otherwise take all that is free, and so fail the step above it.
_MOST_RUNS_MERGED = 8
# DataFusion's code, its threads and what its allocator keeps need less than this beyond its limit.
_ENGINE_BYTES = 128 * _MIB


def bounded_engine(config: datafusion.SessionConfig, limit_bytes: int) -> datafusion.SessionContext:
    """Returns an engine that spills what does not fit. Run its queries inside `spilling_to`."""
    # With one partition, DataFusion plans a hash join whatever it is told.
    partitions = max(2, min(len(os.sched_getaffinity(0)), limit_bytes // _PARTITION_BYTES))
    share_bytes = limit_bytes // partitions
    config = (
        config.with_target_partitions(partitions)
        .with_batch_size(max(256, min(8192, share_bytes // _BYTES_PER_BATCH_ROW)))
        .set("datafusion.optimizer.prefer_hash_join", "false")  # A hash join cannot spill.
        .set(
            "datafusion.execution.sort_spill_reservation_bytes",
            str(min(10 * _MIB, share_bytes // 8)),
        )
    )
    runtime = datafusion.RuntimeEnvBuilder().with_fair_spill_pool(limit_bytes)
    engine = datafusion.SessionContext(config, runtime)
    engine.sql(f"SET datafusion.runtime.max_spill_merge_fan_in = '{_MOST_RUNS_MERGED}'")
    return engine


def query_memory_bytes(query_memory: str | int | None) -> int | None:
    return None if query_memory is None else _native.parse_size("--query-memory", str(query_memory))


def private_folder(temp_dir: Address | None) -> tempfile.TemporaryDirectory[str]:
    """Returns a new folder in `temp_dir`, or else in the system's folder."""
    parent = None if temp_dir is None else os.fspath(temp_dir)
    try:
        return tempfile.TemporaryDirectory("", "widescan-", parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise UsageError(f"cannot write in --temp-dir {parent}: {error.strerror}") from None


@contextmanager
def spilling_to(temp_dir: Address | None) -> Iterator[None]:
    """Sets TMPDIR meanwhile, since DataFusion forgets its own setting at any SET of its runtime."""
    if temp_dir is None:
        yield
        return
    private_folder(temp_dir).cleanup()  # A wrong folder fails now, and not at the first spill.
    earlier = os.environ.get("TMPDIR")
    os.environ["TMPDIR"] = os.path.abspath(temp_dir)
    try:
        yield
    finally:
        if earlier is None:
            os.environ.pop("TMPDIR", None)
        else:
            os.environ["TMPDIR"] = earlier


class Growth:
    """How far the resident memory of the process rises from now on."""

    def __init__(self) -> None:
        self._start_bytes, self._earlier_peak_bytes = _resident_bytes()

    def warn_if_over(
        self, memory_bytes: int, query_bytes: int | None, result_bytes: int = 0
    ) -> None:
        """Takes the two limits. Says nothing if an earlier peak of the process hides this one."""
        _, peak_bytes = _resident_bytes()
        grown_bytes = peak_bytes - self._start_bytes - result_bytes
        allowed_bytes = memory_bytes + (query_bytes or 0) + _ENGINE_BYTES
        if peak_bytes <= self._earlier_peak_bytes or grown_bytes <= allowed_bytes:
            return
        if query_bytes is None:
            cause = (
                "--memory, which limits only reading and writing; to limit its sorts, joins and "
                "groups too, pass --query-memory"
            )
        else:
            cause = (
                "--memory and --query-memory together, since DataFusion does not count all that it "
                "holds, such as the rows of a window"
            )
        size = _native.format_size(grown_bytes)
        logging.getLogger("widescan").warning("the query took %s, more than %s", size, cause)


def _resident_bytes() -> tuple[int, int]:
    """Returns the present size and the peak. getrusage() would count the parent's peak too."""
    status = Path("/proc/self/status").read_text(errors="replace")
    sizes = dict(re.findall(r"^(Vm\w+):\s*(\d+) kB", status, re.MULTILINE))
    return int(sizes["VmRSS"]) * 1024, int(sizes["VmHWM"]) * 1024
