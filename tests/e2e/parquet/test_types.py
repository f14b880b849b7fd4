import datetime
import decimal
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.cache import ROOT

SAMPLES = sorted((ROOT.parent / "shared" / "samples" / "parquet").glob("*.parquet"))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_sample_reads_as_pyarrow_reads_it(read, path):
    table, expected = read(path), pq.ParquetFile(path).read()
    assert table.schema == expected.schema
    # As text, a NaN equals itself.
    assert table.equals(expected) or repr(table.to_pylist()) == repr(expected.to_pylist())


def every_type(rows):
    moment = datetime.datetime(2026, 1, 31, 13, 45, 1)
    point = pa.struct({"x": pa.int32(), "tags": pa.list_(pa.string())})
    makers = [
        (pa.null(), lambda n: None),
        (pa.bool_(), lambda n: n % 3 == 0),
        (pa.int8(), lambda n: n % 200 - 100),
        (pa.uint64(), lambda n: 2**63 + n),
        (pa.float32(), lambda n: n / 4),
        (pa.decimal128(30, 2), lambda n: decimal.Decimal(n) / 4),
        (pa.date32(), lambda n: n),
        (pa.time64("us"), lambda n: n),
        (pa.timestamp("ns", "Europe/Paris"), lambda n: moment + datetime.timedelta(seconds=n)),
        (pa.duration("ms"), lambda n: n),
        (pa.string(), lambda n: "é" * (n % 20)),
        (pa.large_string(), str),
        (pa.string_view(), lambda n: f"a string too long to be inline {n}"),
        (pa.binary(), lambda n: n.to_bytes(4) * (n % 9)),
        (pa.binary(4), lambda n: n.to_bytes(4)),
        (pa.uuid(), lambda n: uuid.UUID(int=n).bytes),
        (pa.list_(pa.int64()), lambda n: [n, None][: n % 3]),
        (pa.list_(pa.float64(), 2), lambda n: [n, -n]),
        (pa.map_(pa.string(), pa.int32()), lambda n: [(str(key), n) for key in range(n % 4)]),
        (pa.list_(point), lambda n: [{"x": n, "tags": ["a", None]}, None][: n % 3]),
    ]
    columns = {}
    for index, (kind, make) in enumerate(makers):
        has_nulls = not pa.types.is_fixed_size_list(kind)
        values = [None if has_nulls and n % (index + 2) == 0 else make(n) for n in range(rows)]
        columns[f"c{index}"] = pa.array(values, kind)
    return columns


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "zstd", "data_page_size": 2000, "dictionary_pagesize_limit": 3000},
        {"compression": "none", "use_dictionary": False, "data_page_version": "2.0"},
        {"compression": "gzip", "write_page_checksum": True, "row_group_size": 999},
    ],
)
def test_every_type_survives_many_small_batches(read, write, options):
    path = write("all.parquet", every_type(10_000), **options)
    assert read(path, "--memory", "6MiB") == pq.read_table(path)


def flat_columns(random, rows):
    """Stretches with no nulls, some and only nulls, whose borders fall anywhere in a page."""
    stretches = random.choice([0, 0, 0.01, 0.5, 1], size=40)
    lengths = np.diff(np.sort(random.integers(rows, size=39)), prepend=0, append=rows)
    is_null = random.random(rows) < np.repeat(stretches, lengths)
    numbers = random.integers(random.choice([3, 300, 2**31]), size=rows)
    texts = np.array([str(number) * (number % 6) for number in numbers], object)
    kinds = {
        pa.int32(): numbers,
        pa.uint64(): numbers,
        pa.timestamp("ms"): numbers,
        pa.float32(): numbers.astype(np.float32),
        pa.float64(): numbers / 7,
        pa.string(): texts,
    }
    for index, (kind, values) in enumerate(kinds.items()):
        yield pa.field(f"optional{index}", kind), pa.array(values, kind, mask=is_null)
        yield pa.field(f"required{index}", kind, nullable=False), pa.array(values, kind)


@pytest.mark.parametrize("seed", range(24))
def test_numbers_and_strings_survive_any_pages(read, tmp_path, seed):
    random = np.random.default_rng(seed)
    fields, arrays = zip(*flat_columns(random, 30_000), strict=True)
    table = pa.table(list(arrays), pa.schema(fields))

    def encoding(kind):
        if kind == pa.string():
            return random.choice(["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
        packed = [] if pa.types.is_floating(kind) else ["DELTA_BINARY_PACKED"]
        return random.choice(["PLAIN", "BYTE_STREAM_SPLIT", *packed])

    encodings = {field.name: str(encoding(field.type)) for field in fields}
    pq.write_table(
        table,
        tmp_path / "t.parquet",
        compression=["zstd", "zstd", "snappy"][seed % 3],
        data_page_version=["1.0", "2.0"][seed % 2],
        data_page_size=random.choice([100, 5000, 2**20]),
        write_batch_size=random.choice([37, 1024]),
        dictionary_pagesize_limit=random.choice([2000, 2**20]),
        **({"use_dictionary": False, "column_encoding": encodings} if seed >= 12 else {}),
    )
    assert read(tmp_path / "t.parquet", "--memory", random.choice(["12MiB", "256MiB"])) == table


def test_a_categorical_column_stays_one(read, write):
    values = pa.array([None, "b", "a"] * 50_000).dictionary_encode()
    table = read(write("t.parquet", {"c": values}, row_group_size=70_000))
    assert table["c"].type == values.type
    assert table["c"].to_pylist() == values.to_pylist()


def test_page_headers_may_be_long(read, write):
    columns = {"text": [f"{n:04000}" for n in range(300)]}
    path = write("t.parquet", columns, use_dictionary=False, write_batch_size=7, data_page_size=1)
    assert read(path) == pa.table(columns)


def test_a_file_without_rows_has_its_columns(read, write, widescan):
    path = write("t.parquet", {"n": pa.array([], pa.int32())})
    assert read(path) == pq.read_table(path)
    assert widescan("count", path).expect(0).stdout == "0\n"


def test_columns_come_in_the_order_named(read, write):
    path = write("t.parquet", {"a": [1], "nested": [{"x": 2, "y": 3}], "b": np.array([4.0])})
    assert read(path, "--columns", "b,nested") == pq.read_table(path, columns=["b", "nested"])
