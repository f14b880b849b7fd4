"""A source in the shape of a pyarrow dataset, the one that DataFusion, DuckDB and Polars all read.

DataFusion makes a partition of each fragment. The other two ask for one scanner.
"""

import atexit
import copy
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from widescan import _native
from widescan._engine_threads import settle_before_exit
from widescan._errors import Error, TransientError, UsageError
from widescan._pinned import PinnedPlan, pin
from widescan._pushdown import divide
from widescan._scan import Scan

# pyarrow's C++ code goes round the methods below. It must then fail, and not see an empty table.
_NO_FILE = "/pyarrow cannot read a widescan dataset this way: use its scanner().to_reader()"

atexit.register(settle_before_exit)


class _Reading:
    """What one query wants of a dataset. It is planned when its first partition is read."""

    def __init__(
        self,
        dataset: "Dataset",
        columns: Sequence[str] | None,
        filter: pc.Expression | None,
        *,
        partitioned: bool,
    ) -> None:
        if isinstance(columns, Mapping):
            raise UsageError("a widescan dataset takes a list of columns, and computes none")
        schema = dataset.schema
        self._dataset = dataset
        self._partitioned = partitioned
        self._pushdown = divide(filter, schema, sql_lists=partitioned)
        self._columns = schema.names if columns is None else list(columns)
        self._fetched = list(dict.fromkeys([*self._columns, *self._pushdown.residue_columns]))
        for name in set(self._fetched).difference(schema.names):
            _native.refuse_name("column", name, schema.names)
        self.schema = pa.schema(map(schema.field, self._columns), schema.metadata)
        self._lock = threading.Lock()
        self._scans: list[Scan] | None = None

    def batches(self, partition: int) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._scan(partition) or ():
                yield from self._finish(batch)
        except Error as error:
            # A copy, because a traceback would keep this reading, and its memory, alive.
            self._dataset._last_error = copy.copy(error)
            raise

    def reader(self, partition: int) -> pa.RecordBatchReader:
        scan = self._scan(partition)
        if scan and self._fetched == self._columns and self._pushdown.residue is None:
            # This way, the engine's threads never enter Python.
            return pa.RecordBatchReader.from_stream(scan)
        return pa.RecordBatchReader.from_batches(self.schema, self.batches(partition))

    def _scan(self, partition: int) -> Scan | None:
        """None if the budget has room for fewer partitions than the engine was offered."""
        with self._lock:
            if self._scans is None:
                self._scans = self._dataset._plan(
                    self._fetched, self._pushdown.where, self._partitioned
                )
            return self._scans[partition] if partition < len(self._scans) else None

    def _finish(self, batch: pa.RecordBatch) -> list[pa.RecordBatch]:
        if self._pushdown.residue is None:
            return [batch.select(self._columns)]
        kept = pa.Table.from_batches([batch]).filter(self._pushdown.residue)
        return [piece.select(self._columns) for piece in kept.to_batches()]


class _Scanner:
    def __init__(self, reading: _Reading, partition: int = 0) -> None:
        self._reading = reading
        self._partition = partition
        self.projected_schema = reading.schema

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        return self._reading.batches(self._partition)

    def to_reader(self) -> pa.RecordBatchReader:
        return self._reading.reader(self._partition)

    def to_table(self) -> pa.Table:
        return pa.Table.from_batches(self.to_batches(), self.projected_schema)

    def count_rows(self) -> int:
        return sum(batch.num_rows for batch in self.to_batches())

    def head(self, num_rows: int) -> pa.Table:
        taken = []
        for batch in self.to_batches():
            taken.append(batch.slice(0, num_rows))
            num_rows -= batch.num_rows
            if num_rows <= 0:
                break
        return pa.Table.from_batches(taken, self.projected_schema)


class _Fragment:
    def __init__(self, reading: Callable[..., _Reading], partition: int) -> None:
        self._reading = reading
        self._partition = partition

    def scanner(
        self,
        schema: pa.Schema | None = None,
        columns: Sequence[str] | None = None,
        filter: pc.Expression | None = None,
        **tuning: object,
    ) -> _Scanner:
        return _Scanner(self._reading(columns, filter), self._partition)


class Dataset(ds.FileSystemDataset):  # type: ignore[misc]
    """See `widescan.dataset`.

    `floors_bytes` is how much of the budget its partitions may count on. Without `pinned`, it ends
    with its session.
    """

    def __init__(
        self,
        session: _native.Session,
        pinned: PinnedPlan | None,
        partitions: int | None,
        floors_bytes: int,
    ) -> None:
        if partitions is not None and partitions < 1:
            raise UsageError(f"a dataset cannot have {partitions} partitions")
        self._session = session
        self._pinned = pinned
        self._partitions = partitions
        self._floors_bytes = floors_bytes
        self._lock = threading.Lock()
        self._last_error: Error | None = None
        format = ds.ParquetFileFormat()
        no_file = format.make_fragment(_NO_FILE, LocalFileSystem())
        super().__init__([no_file], pa.schema(session), format)

    def scanner(
        self,
        columns: Sequence[str] | None = None,
        filter: pc.Expression | None = None,
        **tuning: object,
    ) -> _Scanner:
        """pyarrow's `tuning`, such as `batch_size`, is ignored: the budget decides."""
        return _Scanner(_Reading(self, columns, filter, partitioned=False))

    def count_rows(self, filter: pc.Expression | None = None, **tuning: object) -> int:
        return self.scanner([], filter).count_rows()

    def get_fragments(self, filter: pc.Expression | None = None) -> list[_Fragment]:
        """Shares of whichever plan their scanners ask for, which may leave some of them empty."""
        lock = threading.Lock()
        readings: list[tuple[Sequence[str] | None, pc.Expression | None, _Reading]] = []

        def shared_reading(columns: Sequence[str] | None, wanted: pc.Expression | None) -> _Reading:
            with lock:
                for known_columns, known_filter, reading in readings:
                    if known_columns == columns and _same(known_filter, wanted):
                        return reading
                readings.append(
                    (columns, wanted, _Reading(self, columns, wanted, partitioned=True))
                )
                return readings[-1][2]

        return [_Fragment(shared_reading, index) for index in range(self._most_partitions)]

    def filter(self, expression: pc.Expression) -> None:
        raise UsageError(
            "a widescan dataset has no filter()", "pass where=, or filter in the query"
        )

    def __reduce__(self) -> Any:
        raise TypeError("a widescan dataset cannot be pickled")

    @property
    def _most_partitions(self) -> int:
        return self._partitions or len(os.sched_getaffinity(0))

    def _plan(self, columns: list[str], where: str, partitioned: bool) -> list[Scan]:
        session = self._live_session()
        # Partitions have no order among them, so they may as well give rows as those are ready.
        plan = session.plan(columns, where, False if partitioned else None)
        count = self._most_partitions if partitioned else 1
        if self._partitions is None:
            count = max(1, min(count, self._floors_bytes // max(1, plan.floor_bytes)))
        return Scan(session, plan, plan.splits()).partitions(count)

    def _live_session(self) -> _native.Session:
        """A failure or Ctrl-C ends a session, but not the dataset, if its rows are still there."""
        with self._lock:
            try:
                self._session.check()
            except Error:
                if self._pinned is None:
                    raise
                self._session = _reopen(self._pinned)
            return self._session


def _reopen(original: PinnedPlan) -> _native.Session:
    pinned, scan = pin(original.source, **original.keywords)
    if {unit for unit, *_ in pinned.splits} != {unit for unit, *_ in original.splits}:
        raise TransientError(
            "the table has changed since this dataset was made", "make the dataset again"
        )
    return scan._session


def _same(first: pc.Expression | None, second: pc.Expression | None) -> bool:
    if first is None or second is None:
        return first is second
    return first is second or bool(first.equals(second))
