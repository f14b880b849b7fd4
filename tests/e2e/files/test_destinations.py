"""Stdout, files and folders: what is published when, and what a failure leaves."""

import ctypes
import json
import os
import select
import signal
import statistics
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from harness.docs import examples
from harness.file_server import FileServer
from harness.process import run
from harness.server import wait_until

MIB = 2**20


def xxh3(data):
    digest = ctypes.CDLL(f"{sys.prefix}/lib/libxxhash.so").XXH3_64bits
    digest.restype = ctypes.c_uint64
    return f"{digest(data, ctypes.c_size_t(len(data))):016x}"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("size", [MIB // 4, 3 * MIB])
@pytest.mark.parametrize("kind", ["parquet", "csv", "csv.gz", "arrow"])
def test_a_folder_has_parts_of_the_size_and_a_manifest(widescan, orders, tmp_path, kind, size):
    started = datetime.now(UTC)
    widescan("export", orders, "--to", tmp_path, "--format", kind, "--file-size", size).expect(0)

    written = pyarrow.dataset.dataset(tmp_path, format=kind.removesuffix(".gz")).to_table()
    assert written == pq.read_table(orders)
    manifest = json.loads((tmp_path / "_manifest.json").read_text())
    parts = manifest["parts"]
    assert sorted(os.listdir(tmp_path)) == ["_manifest.json", *(part["name"] for part in parts)]
    for part in parts:
        data = (tmp_path / part["name"]).read_bytes()
        assert (part["bytes"], part["xxh3_64"]) == (len(data), xxh3(data))
        assert len(data) < 1.5 * size
    # A few may end early, to let the ledger record the others.
    assert statistics.median_high(part["bytes"] for part in parts) > 0.8 * size
    assert manifest["rows"] == sum(part["rows"] for part in parts) == len(written)
    assert (manifest["version"], manifest["source"], manifest["format"]) == (1, str(orders), kind)
    assert [column["name"] for column in manifest["schema"]] == written.column_names
    first, last = (datetime.fromisoformat(manifest[key]) for key in ("first_read", "last_read"))
    assert started <= first <= last <= datetime.now(UTC)


@pytest.mark.parametrize("name", ["out.json", "out.TSV", "a.xlsx", "a.orc", "a.graphson.gz"])
def test_a_folder_with_the_name_of_a_file_gets_a_warning(widescan, orders, tmp_path, name):
    export = ["export", orders, "--limit", 1, "--quiet", "--overwrite", "--to"]
    assert f"{name} becomes a folder" in widescan(*export, tmp_path / name).expect(0).stderr
    assert pq.read_table(tmp_path / name).num_rows == 1
    assert widescan(*export, f"{tmp_path}/{name}/").expect(0).stderr == ""


def test_no_secret_of_a_url_reaches_the_folder(widescan, source, tmp_path):
    with FileServer({"/t.parquet": source({"n": [1]}).read_bytes()}) as server:
        address = server.url.replace("://", "://user:hush1@") + "/t.parquet"
        for number, ending in enumerate(["#hush2", "?signature=hush3#hush4"]):
            folder = tmp_path / f"out{number}"
            assert (
                "hush" not in widescan("export", address + ending, "--to", folder).expect(0).stderr
            )
            assert "hush" not in (folder / "_manifest.json").read_text()


def test_the_manuals_lines_read_an_export(widescan, orders, tmp_path, monkeypatch):
    (lines,) = examples("reference/exports.md", "python")
    monkeypatch.chdir(tmp_path)
    widescan(
        "export", orders, "--limit", 20_000, "--to", "orders/", "--file-size", "256KiB"
    ).expect(0)
    results = {}
    exec(lines, results)
    for name in ("with_polars", "with_duckdb", "with_pyarrow", "as_listed"):
        assert pa.table(results[name])["id"].to_pylist() == list(range(20_000)), name


def test_many_splits_make_one_row_group(widescan, source, tmp_path):
    path = source({"n": range(5000)}, row_group_size=10)
    widescan("export", path, "--to", tmp_path / "out.parquet").expect(0)
    assert pq.read_metadata(tmp_path / "out.parquet").num_row_groups == 1


def test_an_empty_result_keeps_its_schema(widescan, orders, tmp_path):
    widescan("export", orders, "--where", "id < 0", "--to", tmp_path).expect(0)
    assert pq.read_table(tmp_path) == pq.read_table(orders).slice(0, 0)
    assert widescan("export", orders, "--where", "id < 0").expect(0).stdout == "id,note,amount\n"


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.arrow", "out/"])
def test_a_source_without_columns_gives_an_empty_export(widescan, source, tmp_path, name):
    to = f"{tmp_path}/{name}"
    assert widescan("export", source({}), "--to", to, "--json").expect(0).summary["rows"] == 0
    if name.endswith((".csv", ".jsonl")):
        assert os.path.getsize(to) == 0
    else:
        kind = "arrow" if name == "out.arrow" else "parquet"
        assert pyarrow.dataset.dataset(to, format=kind).to_table().shape == (0, 0)


@pytest.mark.parametrize("name", ["new/out.parquet", "new/out/"])
def test_only_a_complete_overwrite_replaces(widescan, orders, damaged_orders, tmp_path, name):
    to = ["--to", f"{tmp_path}/{name}"]
    widescan("export", damaged_orders, *to).expect(3)
    assert os.listdir(tmp_path) == []

    widescan("export", orders, "--limit", 5, *to).expect(0)
    before = contents(tmp_path)
    assert "--overwrite" in widescan("export", orders, *to).expect(2).stderr
    widescan("export", orders, *to, "--dry-run").expect(2)
    widescan("export", orders, *to, "--overwrite", "--dry-run").expect(0)
    widescan("export", damaged_orders, *to, "--overwrite").expect(3)
    assert contents(tmp_path) == before

    widescan("export", orders, "--limit", 7, *to, "--overwrite").expect(0)
    assert pq.read_table(tmp_path / name)["id"].to_pylist() == list(range(7))


def test_overwrite_deletes_nothing_of_anyone_else(widescan, orders, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    export = ["export", orders, "--limit", 1, "--to", tmp_path]
    widescan(*export).expect(2)
    widescan(*export, "--overwrite").expect(0)
    (tmp_path / "theirs.parquet").write_text("theirs")
    assert "theirs.parquet" in widescan(*export, "--overwrite").expect(2).stderr
    assert {"notes.txt", "theirs.parquet"} < set(os.listdir(tmp_path))


def test_overwrite_keeps_a_link_and_a_private_mode(widescan, orders, tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    widescan("export", orders, "--limit", 0, "--to", link, "--overwrite").expect(0)
    assert real.read_text() == "id,note,amount\n"
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_file_that_appears_meanwhile_is_kept(widescan, orders, tmp_path):
    path = tmp_path / "out.csv"
    with widescan.start("export", orders, "--to", path, "--max-rate", 200_000) as process:
        wait_until(lambda: os.listdir(tmp_path), "the hidden file", seconds=20)
        path.write_text("theirs")
        process.wait().expect(2)
    assert contents(tmp_path) == {path: b"theirs"}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_publishes_nothing(widescan, orders, tmp_path, number):
    export = ["export", orders, "--to", tmp_path, "--file-size", "2MiB"]
    with widescan.start(*export, "--max-rate", 20_000) as process:
        wait_until(lambda: list(tmp_path.glob("*.step.json")), "a sealed part", seconds=20)
        process.send_signal(number)
        process.wait().expect(130 if number == signal.SIGINT else -number)
    assert all(name.startswith("_") for name in os.listdir(tmp_path))

    widescan(*export, "--limit", 1, "--overwrite").expect(0)
    assert len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.arrow", "out/"])
def test_a_disk_that_takes_no_more(orders, tmp_path, name):
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 1024; exec widescan "$@"', "bash"]
    result = run([*limited, "export", orders, "--to", tmp_path / name]).expect(3)
    assert f"cannot write {tmp_path / name}" in result.stderr
    assert os.listdir(tmp_path) == []


def test_a_full_stdout_is_a_failure(widescan, orders):
    with open("/dev/full", "wb") as full:
        result = widescan("export", orders, "--limit", 1, stdout=full.fileno()).expect(3)
    assert "No space left" in result.stderr


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as reader, open(writing, "wb") as writer:
        yield reader, writer


@pytest.mark.parametrize("where", ["id >= 0", "id = 0 OR note LIKE '%none%'"])
def test_a_closed_pipe_ends_the_run_quietly(widescan, orders, pipe, where):
    reader, writer = pipe
    export = ["export", orders, "--where", where, "--max-rate", 10_000, "--json"]
    with widescan.start(*export, stdout=writer.fileno()) as process:
        assert reader.read(3) == b"id,"
        reader.close()
        summary = process.wait().expect(141).summary
    assert "error" not in summary
    assert summary["complete"] is False
    assert summary["rows_read"] < 300_000


def test_an_interrupt_wakes_a_blocked_write(widescan, orders, pipe):
    _, writer = pipe
    with widescan.start("export", orders, stdout=writer.fileno()) as process:
        wait_until(lambda: not select.select([], [writer], [], 0)[1], "a full pipe", seconds=20)
        process.send_signal(signal.SIGINT)
        process.wait(timeout=20).expect(130)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "parqet"], "did you mean 'parquet'"),
        (["--to", "out.csv", "--format", "jsonl"], "disagrees"),
        (["--to", "out.parquet.gz"], "only csv and jsonl"),
        (["--to", "out.csv", "--file-size", "1MiB"], "a folder"),
        (["--to", "out/", "--file-size", "0"], "--file-size"),
        (["--to", "out/", "--escape-formulas"], "CSV"),
        (["--to", "/dev/null"], "not a folder"),
        (["--to", "hdfs://bucket/out/"], "not supported"),
    ],
)
def test_mistakes(widescan, orders, tmp_path, arguments, message):
    assert message in widescan("export", orders, *arguments, cwd=tmp_path).expect(2).stderr
    assert os.listdir(tmp_path) == []
