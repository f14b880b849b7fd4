"""The folders of --partition-by, as other programs read them."""

import datetime as dt
import json
import random
import uuid

import duckdb
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from harness.docs import examples
from harness.partition_keys import KEYS, Key

MIB = 2**20
ALL_KEYS = KEYS | {
    "longest": Key(pa.string(), ["x" * 253], "VARCHAR", ""),
    "empty": Key(pa.string(), ["", "a"], "VARCHAR", ""),
    "time": Key(pa.time64("us"), [dt.time(0), dt.time(23, 59, 59, 5)], "TIME", ""),
}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def export(widescan, source, out):
    return lambda table, keys, *flags: widescan(
        "export", source(table), "--to", out, "--partition-by", keys, *flags
    )


def parts(folder):
    return sorted(str(part.relative_to(folder)) for part in folder.rglob("part-*"))


def shuffled(rows, partitions):
    generator = random.Random(1)
    return pa.table(
        {
            "id": range(rows),
            "note": [generator.randbytes(60).hex() for _ in range(rows)],
            "k": [generator.randrange(partitions) for _ in range(rows)],
        }
    )


@pytest.mark.parametrize("name", ALL_KEYS)
def test_duckdb_and_polars_read_the_keys(export, out, tmp_path, name):
    key = ALL_KEYS[name]
    table = key.table()
    export(table, "k").expect(0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "source.parquet"]
    assert [part.count("/") for part in parts(out)] == [1] * (len(key.values) + 1)

    pattern = f"{out}/**/*.parquet"
    query = f"FROM read_parquet('{pattern}', hive_types = {{k: '{key.duckdb}'}}) ORDER BY id"
    assert pa.table(duckdb.sql(query)).cast(table.schema) == table
    types = {"k": polars.from_arrow(table).schema["k"]}
    frame = polars.read_parquet(
        [out / part for part in parts(out)], glob=False, hive_partitioning=True, hive_schema=types
    )
    assert frame.sort("id").to_arrow().cast(table.schema) == table


@pytest.mark.parametrize(
    "values",
    [
        *(key.table()["k"] for key in ALL_KEYS.values()),
        pa.array(["a", "b", None], pa.string_view()),
        pa.array(["1", "NULL"], pa.large_string()),
        pa.array([2**64 - 1, 0], pa.uint64()),
        pa.array([0.1, -0.0, 0.0, float("nan"), float("-inf")], pa.float32()),
        pa.array([1, 2**62], pa.timestamp("ns")),
        pa.array([uuid.UUID(int=2**127 + 5).bytes, None], pa.uuid()),
        pa.array(["b", "a", None]).dictionary_encode(),
        pa.array([None, None], pa.int16()),
        pa.nulls(2),
    ],
    ids=lambda values: str(values.type),
)
def test_widescan_reads_the_keys_in_their_types(widescan, export, out, tmp_path, values):
    export({"id": range(len(values)), "k": values}, "k").expect(0)
    sources = [tmp_path / "source.parquet", out, f"{out}/*/*.parquet"]
    schemas = [widescan.read_table(each).schema for each in sources]
    assert schemas[1] == schemas[2] == schemas[0]
    lines = [widescan("export", each, "--format", "jsonl").expect(0).stdout for each in sources[:2]]
    assert sorted(lines[1].splitlines()) == sorted(lines[0].splitlines())


def test_a_filter_on_a_key_reads_only_its_folder(widescan, export, out):
    export(shuffled(1000, 10), "k").expect(0)
    result = widescan("export", out, "--where", "k = 3", "--json").expect(0)
    assert 0 < result.summary["rows_read"] == result.summary["rows"] < 200


def test_the_layout_and_the_manifest(widescan, export, out):
    table = {"a b": ["x/y", "x/y", None], "id": [0, 1, 2], "day": [dt.date(2024, 1, 31)] * 3}
    export(table, "day,a b", "--format", "csv").expect(0)
    manifest = json.loads((out / "_manifest.json").read_text())
    assert (manifest["version"], manifest["partition_by"]) == (2, ["day", "a b"])
    assert [part["name"] for part in manifest["parts"]] == parts(out)
    assert {part.rpartition("/")[0]: (out / part).read_text() for part in parts(out)} == {
        "day=2024-01-31/a b=x%2Fy": "id\n0\n1\n",
        "day=2024-01-31/a b=__HIVE_DEFAULT_PARTITION__": "id\n2\n",
    }
    widescan("verify", out).expect(0)


@pytest.mark.parametrize("kind", ["csv.gz", "jsonl.zst"])
def test_text_formats(export, out, kind):
    table = shuffled(2000, 20)
    export(table, "k", "--format", kind).expect(0)
    assert pa.table(duckdb.sql(f"FROM '{out}/*/*.{kind}' ORDER BY id")) == table


def test_nested_columns_and_dictionaries_as_arrow(export, out):
    table = pa.table(
        {
            "tags": [["a", None], None, [], ["b"]],
            "at": [{"x": 1.5, "m": [("k", 1)]}, None, {"x": None, "m": None}, {"x": 0, "m": []}],
            "kind": pa.array(["p", "q", None, "p"]).dictionary_encode(),
            "k": [0, 1, 0, 1],
        },
        pa.schema(
            {
                "tags": pa.list_(pa.string()),
                "at": pa.struct({"x": pa.float64(), "m": pa.map_(pa.string(), pa.int8())}),
                "kind": pa.dictionary(pa.int32(), pa.string()),
                "k": pa.int64(),
            }
        ),
    )
    export(table, "k", "--format", "arrow").expect(0)
    found = pa.concat_tables(pa.ipc.open_file(out / part).read_all() for part in parts(out))
    assert found.to_pylist() == table.take([0, 2, 1, 3]).drop_columns("k").to_pylist()


def test_no_rows_give_one_part_with_all_columns(widescan, export, out):
    table = shuffled(10, 3)
    export(table, "k", "--where", "id < 0").expect(0)
    assert pq.read_table(out) == widescan.read_table(out) == table.slice(0, 0)


@pytest.mark.slow
def test_thousands_of_partitions_get_a_file_each_within_the_limit(widescan, export, out, tmp_path):
    table = shuffled(700_000, 2000)
    (temp := tmp_path / "temp").mkdir()
    result = export(table, "k", "--memory", "40MiB", "--temp-dir", temp, "--json").expect(0)
    assert result.peak_rss_bytes <= widescan.rss_limit_bytes(40 * MIB) < table.nbytes + 40 * MIB
    assert result.summary["reserved_bytes"] == 0
    assert len(parts(out)) == 2000
    assert not any(temp.iterdir())
    # The sort is stable, so this also shows that each partition keeps the order of its rows.
    assert widescan.read_table(out).sort_by("k") == table.sort_by("k")


def test_a_large_partition_is_cut_near_the_file_size(widescan, export, out):
    table = shuffled(100_000, 40)
    table = table.set_column(2, "k", pc.if_else(pc.less(table["k"], 36), 0, table["k"]))
    export(table, "k", "--file-size", "1MiB").expect(0)
    sizes = [part.stat().st_size / MIB for part in (out / "k=0").iterdir()]
    assert max(sizes) < 1.3
    assert len(sizes) <= sum(sizes) + 3
    assert widescan.read_table(out).sort_by("k") == table.sort_by("k")


def test_large_rows(widescan, export, out):
    notes = [random.Random(row).randbytes(6 * MIB if row % 4 == 1 else 5) for row in range(12)]
    table = pa.table({"note": notes, "k": [row % 3 for row in range(12)]})
    pq.write_table(table, source := out.with_name("large.parquet"), row_group_size=1)
    command = ["export", source, "--to", out, "--partition-by", "k", "--memory", "64MiB"]
    assert widescan(*command).expect(0).peak_rss_bytes <= widescan.rss_limit_bytes(64 * MIB)
    assert widescan.read_table(out) == table.sort_by("k")


def test_skipped_rows_leave_parts_without_a_manifest(widescan, source, out):
    path = source(shuffled(1000, 3), row_group_size=500)
    start = pq.read_metadata(path).row_group(1).column(1).data_page_offset
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 100)
    command = ["export", path, "--to", out, "--partition-by", "k", "--max-errors", 1, "--resume"]
    for _ in range(2):
        widescan(*command).expect(5)
        assert sorted(pq.read_table(out)["id"].to_pylist()) == list(range(500))
        assert "not finished" in widescan("count", out).expect(3).stderr


@pytest.mark.parametrize(("value", "message"), [("", "Spark refuses"), ("007", "leading zeros")])
def test_what_some_readers_get_wrong_is_a_warning(export, value, message):
    assert message in export({"id": [0], "k": [value]}, "k", "--quiet").expect(0).stderr


@pytest.mark.parametrize(
    ("columns", "keys", "status", "message"),
    [
        ({"kind": [1]}, "kinds", 2, "did you mean 'kind'"),
        ({"k": [1]}, "k,k", 2, "twice"),
        ({"k": [1]}, "k,id", 2, "no column for the files"),
        ({"k": [b"a"]}, "k", 2, "type is binary"),
        ({"k": [[1]]}, "k", 2, "type is list"),
        ({"../k": [1]}, "../k", 2, "cannot name a folder"),
        ({"a=b": [1]}, "a=b", 2, "cannot name a folder"),
        ({"_k": [1]}, "_k", 2, "cannot name a folder"),
        ({"k": ["__HIVE_DEFAULT_PARTITION__"]}, "k", 3, "spells a null"),
        ({"k": ["x" * 254]}, "k", 3, "too long"),
        ({"k": pa.array([b"\xff"]).view(pa.string())}, "k", 3, "UTF-8"),
        ({"k": pa.array([3_000_000], pa.date32())}, "k", 3, "would not be read back"),
    ],
)
def test_what_cannot_be_read_back_is_refused(export, out, columns, keys, status, message):
    assert message in export({"id": [0]} | columns, keys).expect(status).stderr
    assert not out.exists()


def test_too_many_partitions_are_refused(export, out):
    table = {"id": range(100_001), "k": range(100_001)}
    assert "more than 100000" in export(table, "k", "--memory", "1GiB").expect(3).stderr
    result = export(table, "k", "--memory", "32MiB")
    assert result.status != 0
    assert "partitions of --partition-by k" in result.stderr
    assert not out.exists()


def test_flags_that_cannot_work_are_refused_at_once(widescan, export, source, tmp_path):
    table = shuffled(10, 3)
    for to in ([], ["--to", tmp_path / "out.parquet"]):
        result = widescan("export", source(table), *to, "--partition-by", "k")
        assert "applies to a folder" in result.expect(2).stderr
    assert "--temp-dir" in export(table, "k", "--temp-dir", tmp_path / "none").expect(2).stderr
    # Root may write there, and still cannot make a file.
    assert "--temp-dir" in export(table, "k", "--temp-dir", "/proc").expect(2).stderr
    export(table, "none", "--dry-run").expect(2)
    assert "partitioned by k" in export(table, "k", "--dry-run").expect(0).stdout
    assert [path.name for path in tmp_path.iterdir()] == ["source.parquet"]


def test_the_example_of_the_manual(widescan, source, tmp_path, monkeypatch):
    table = pa.table({"id": [1], "day": [dt.date(2024, 1, 31)], "region": ["007"]})
    monkeypatch.chdir(tmp_path)
    widescan("export", source(table), "--to", "orders/", "--partition-by", "day,region").expect(0)
    names = {}
    exec(*examples("reference/partitioning.md", "python"), names)
    assert pa.table(names["with_duckdb"]) == table
    assert names["with_polars"].to_dicts() == table.to_pylist()


@pytest.mark.parametrize("spell", [str, lambda key: key.hex], ids=["hyphens", "digits"])
def test_a_folder_may_spell_a_uuid_without_hyphens(widescan, tmp_path, spell):
    key = uuid.UUID(int=2**127 + 5)
    table = pa.table({"n": [1], "k": pa.array([key.bytes], pa.uuid())})
    folder = tmp_path / "in" / f"k={spell(key)}"
    folder.mkdir(parents=True)
    pq.write_table(table, folder / "a.parquet")
    pq.write_table(table.drop_columns("k"), folder / "b.parquet")
    widescan("export", tmp_path / "in", "--to", tmp_path / "out.parquet").expect(0)
    assert pq.read_table(tmp_path / "out.parquet")["k"].to_pylist() == [key, key]
