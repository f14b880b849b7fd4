"""A resume knows its source by what it is, and not by how its address was spelt."""

import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import cql_proxy
from harness.cassandra import Cassandra
from harness.file_server import FileServer
from harness.s3_gateway import Gateway
from oracle.paimon import seeded_tables


def write(path, first):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"id": range(first, first + 10)}), path, compression="none")
    return path


class Job:
    """An export that is finished, or that waits for its second shard."""

    def __init__(self, widescan, place, is_finished):
        self._widescan, self.place, self._is_finished = widescan, place, is_finished

    def begin(self, source, *flags, **options):
        self._run(source, "0/2", flags, options).expect(0)

    def again(self, source, *flags, **options):
        return self._run(source, "1/2", flags, options)

    def expect_refusal(self, reason, source, *flags, **options):
        before = self.place.names()
        assert reason in self.again(source, *flags, **options).expect(2).summary["error"]
        assert self.place.names() == before

    def _run(self, source, shard, flags, options):
        mode = ["--resume"] if self._is_finished else ["--shard", shard]
        command = ["export", source, "--to", self.place.address, *mode, *flags, "--json"]
        return self._widescan(*command, **options)


@pytest.fixture(params=["finished", "half done"])
def job(request, widescan, disk):
    return Job(widescan, disk, request.param == "finished")


def test_the_same_line_in_another_folder_is_another_job(job, tmp_path):
    here, there = (write(tmp_path / name / "t.parquet", n) for n, name in enumerate("ab"))
    job.begin("t.parquet", cwd=here.parent)
    job.expect_refusal(f"{there} is not {here}", "t.parquet", cwd=there.parent)
    job.expect_refusal("there is no file", "t.parquet", cwd=tmp_path)


def test_a_file_replaced_in_place_is_another_job_even_with_the_old_time(job, tmp_path):
    file = write(tmp_path / "t.parquet", 0)
    before = file.stat()
    job.begin(file)
    file.write_bytes(write(tmp_path / "other.parquet", 10).read_bytes())
    job.expect_refusal("is not what it was", file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (file.stat().st_size, file.stat().st_ino) == (before.st_size, before.st_ino)
    job.expect_refusal("is not what it was", file)


def test_a_file_under_other_names_is_the_same_job(job, tmp_path):
    file = write(tmp_path / "data" / "t.parquet", 0)
    (tmp_path / "soft.parquet").symlink_to(file)
    (tmp_path / "hard.parquet").hardlink_to(file)
    job.begin("data/t.parquet", cwd=tmp_path)
    for spelling in ("soft.parquet", "hard.parquet", file, "./data/../data//t.parquet"):
        job.again(spelling, cwd=tmp_path).expect(0)
        assert job.place.published() == pq.read_table(file)


def test_a_folder_under_other_names_is_the_same_job_until_it_changes(job, tmp_path):
    folder = write(tmp_path / "data" / "a.parquet", 0).parent
    (tmp_path / "link").symlink_to(folder)
    job.begin("data", cwd=tmp_path)
    for spelling in ("link", "data/", folder, "data/*.parquet"):
        job.again(spelling, cwd=tmp_path).expect(0)
        assert job.place.published() == pq.read_table(folder)
    write(folder / "b.parquet", 10)
    job.expect_refusal("files has changed", folder)


def test_an_option_that_changes_values_is_part_of_the_job(job, tmp_path):
    file = write(tmp_path / "t.parquet", 0)
    job.begin(file, "--option", "read.int96-unit=us")
    job.expect_refusal("read.int96-unit", file)


def test_a_url_is_known_by_its_server_and_not_by_its_query(job, tmp_path):
    files = {"/t.parquet": write(tmp_path / "t.parquet", 0).read_bytes()}
    with FileServer(files) as server, FileServer(files) as other:
        job.begin(f"{server.url}/t.parquet?signature=1")
        job.expect_refusal(other.url, f"{other.url}/t.parquet?signature=1")
        job.again(f"{server.url}/t.parquet?signature=2").expect(0)


def test_a_server_without_versions_cannot_swap_the_file(job, tmp_path):
    with FileServer({"/t.parquet": write(tmp_path / "t.parquet", 0).read_bytes()}) as server:
        server.script = lambda _, reply: reply.headers.pop("ETag") and reply
        job.begin(f"{server.url}/t.parquet")
        server.files["/t.parquet"] = write(tmp_path / "t.parquet", 10).read_bytes()
        job.expect_refusal("is not what it was", f"{server.url}/t.parquet")


def test_another_s3_endpoint_is_another_job(job, minio, s3):
    pq.write_table(pa.table({"id": [1, 2]}), f"{s3.path}/t.parquet", filesystem=s3.files)
    job.begin(s3.address, env=s3.env)
    with Gateway(minio) as gateway:
        job.expect_refusal("the source has changed", s3.address, env=gateway.environment)
    job.again(f"{s3.address}/", env=s3.env).expect(0)
    assert job.place.published()["id"].to_pylist() == [1, 2]


def test_a_table_is_known_by_its_id_through_any_contact_point(
    job, cassandra, keyspace, unique_name
):
    table = keyspace.table("id int PRIMARY KEY", name=unique_name)
    table.insert("id", ((n,) for n in range(20)))
    job.begin(table.address)
    with cql_proxy.CqlProxy(cassandra.host, cassandra.port, lambda _: None) as proxy:
        job.again(table.through(proxy.address)).expect(0)
    assert sorted(job.place.published()["id"].to_pylist()) == list(range(20))

    table.execute("DROP TABLE {t}")
    keyspace.table("id int PRIMARY KEY", name=unique_name)
    job.expect_refusal("is not what it was", table.address)


@pytest.mark.slow
def test_a_clone_of_a_table_in_another_cluster_is_another_job(widescan, disk, keyspace, tmp_path):
    table = keyspace.table("id int PRIMARY KEY")
    space, name = str(table).replace('"', "").split(".")
    where = f"keyspace_name = '{space}' AND table_name = '{name}'"
    [row] = table.execute(f"SELECT id FROM system_schema.tables WHERE {where}")
    job = Job(widescan, disk, is_finished=True)
    job.begin(table.address)
    with Cassandra(tmp_path / "cassandra") as other, other.session() as session:
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        session.execute(f"CREATE KEYSPACE {space} WITH replication = {replication}")
        session.execute(f"CREATE TABLE {table} (id int PRIMARY KEY) WITH ID = {row['id']}")
        job.expect_refusal("another cluster", table.through(other.address))


def test_a_properties_file_is_known_by_the_graph_it_names(job, rich_graph, custom_graph, tmp_path):
    file = tmp_path / "g.properties"
    job.begin(rich_graph.write_properties(file), "--columns", "~label")
    job.expect_refusal("the graph", custom_graph.write_properties(file), "--columns", "~label")
    job.again(rich_graph.source, "--columns", "~label").expect(0)


def without_identity(place):
    """Makes the manifest one that release 0.1.0 could have written."""
    manifest = place.manifest()
    del manifest["job"]["identity"]
    Path(place.path, "_manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("is_old", [False, True])
def test_a_finished_export_outlives_snapshots_but_not_its_table(widescan, disk, tmp_path, is_old):
    table = shutil.copytree(seeded_tables()["key_compacting"].path, tmp_path / "table")
    hint = table / "snapshot" / "LATEST"
    latest = int(hint.read_text())
    newest = table / "snapshot" / f"snapshot-{latest}"
    newest.rename(tmp_path / "newest")
    hint.write_text(str(latest - 1))
    job = Job(widescan, disk, is_finished=True)
    job.begin(table)
    if is_old:
        without_identity(disk)
    else:
        (table / "snapshot" / f"snapshot-{latest - 1}").unlink()
    (tmp_path / "newest").rename(newest)
    hint.write_text(str(latest))
    assert job.again(f"{table}/").expect(0).summary["rows_read"] == 0

    shutil.rmtree(table)
    shutil.copytree(seeded_tables()["key_staggered"].path, table)
    job.expect_refusal("has changed", table)


def test_a_reindex_is_not_continued_from_another_file(widescan, opensearch, index, disk, tmp_path):
    here, there = (write(tmp_path / name / "t.parquet", n) for n, name in enumerate("ab"))
    (tmp_path / "link.parquet").symlink_to(here)

    def shard(source, which, cwd):
        command = ["reindex", source, "--index", index, "--to", opensearch.url, "--id", "id"]
        return widescan(*command, "--ledger", disk.address, "--shard", which, "--json", cwd=cwd)

    shard("t.parquet", "0/2", here.parent).expect(0)
    assert str(there) in shard("t.parquet", "1/2", there.parent).expect(2).summary["error"]
    assert shard("link.parquet", "1/2", tmp_path).expect(0).summary["total_rows"] == 10
