"""A whole keyspace, exported to a folder and loaded back."""

import json
import shutil
import signal
import threading

import pyarrow.parquet as pq
import pytest

from harness.cassandra import Cassandra
from harness.java import maven_jars
from harness.tables import Keyspace, Table, temporary_keyspace

SCHEMA = """
CREATE TYPE {k}.zone (name text);
CREATE TYPE {k}."Address" (zone frozen<zone>, "No" int);
CREATE TYPE {k}.a_person (homes map<text, frozen<"Address">>);
CREATE TABLE {k}.events (
    a text, b int, at timestamp, "Seq" int, s text static, v text, who frozen<a_person>,
    PRIMARY KEY ((b, a), at, "Seq")
) WITH CLUSTERING ORDER BY (at DESC, "Seq" ASC) AND comment = 'it''s' AND gc_grace_seconds = 77
    AND compaction = {'class': 'LeveledCompactionStrategy'};
CREATE TABLE {k}."Users" (id int PRIMARY KEY, name text, tags set<text>, m map<int, int>)
    WITH default_time_to_live = 500000;
CREATE TABLE {k}.hits (id int PRIMARY KEY, n counter);
CREATE INDEX by_name ON {k}."Users" (name);
CREATE INDEX by_key ON {k}."Users" (keys(m))
"""
# Servers have these off by default.
EXTRAS = """
CREATE MATERIALIZED VIEW {k}.a_view AS SELECT id, name FROM {k}."Users"
    WHERE name IS NOT NULL AND id IS NOT NULL PRIMARY KEY (name, id)
    WITH CLUSTERING ORDER BY (id DESC);
CREATE FUNCTION {k}.plus(a int, "B" int) CALLED ON NULL INPUT RETURNS int LANGUAGE java
    AS 'return a + B + ''a'' - 97; ';
CREATE AGGREGATE {k}.total(int) SFUNC plus STYPE int INITCOND 0;
CREATE CUSTOM INDEX by_v ON {k}.events (v) USING 'org.apache.cassandra.index.sasi.SASIIndex'
    WITH OPTIONS = {'mode': 'CONTAINS'}
"""
COMPACT = """
CREATE TABLE {k}.flat (k int PRIMARY KEY, a int, b text) WITH COMPACT STORAGE;
CREATE TABLE {k}.dense (k int, c int, v int, PRIMARY KEY (k, c))
    WITH COMPACT STORAGE AND CLUSTERING ORDER BY (c DESC);
CREATE TABLE {k}.bare (k int, c int, PRIMARY KEY (k, c)) WITH COMPACT STORAGE
"""
TABLES = ["Users", "events", "hits"]


def run_script(session, script, keyspace=""):
    for statement in script.replace("{k}", keyspace).strip().rstrip(";").split(";\n"):
        session.execute(statement)


def table_of(keyspace, name):
    return Table(keyspace.session, "", keyspace.name, name)


@pytest.fixture(scope="module")
def shop(cassandra, cql):
    with temporary_keyspace(cql, cassandra.address) as keyspace:
        run_script(cql, SCHEMA, keyspace.name)
        table_of(keyspace, "events").each(
            """INSERT INTO {t} (a, b, at, "Seq", s, v, who)
            VALUES ('a', ?, ?, 0, 's', ?, {homes: {'h': {zone: {name: 'z'}, "No": 1}}})
            USING TIMESTAMP ? AND TTL ?""",
            ((n // 4, n, f"v{n}", 1000 + n, n // 4 % 2 * 90_000) for n in range(400)),
        )
        table_of(keyspace, "Users").insert(
            "id, name, tags", ((n, f"u{n}", {"x"}) for n in range(50))
        )
        table_of(keyspace, "hits").execute("UPDATE {t} SET n = n + 5 WHERE id = 1")
        keyspace.address = f"cql://{cassandra.address}/{keyspace.name}"
        yield keyspace


@pytest.fixture(scope="module")
def exported(widescan, shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keyspace") / "shop"
    summary = widescan("export", shop.address, "--to", folder, "--json").expect(0).summary
    assert (summary["rows"], summary["tables"], summary["reserved_bytes"]) == (451, 3, 0)
    return folder


@pytest.fixture
def copy(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "copy")


def manifest_of(folder):
    return json.loads((folder / "_manifest.json").read_text())


def rows_in(folder):
    return {table["name"]: table["rows"] for table in manifest_of(folder)["tables"]}


def test_a_folder_a_table_the_schema_and_one_manifest(widescan, exported):
    assert {path.name for path in exported.iterdir()} == {*TABLES, "schema.cql", "_manifest.json"}
    assert rows_in(exported) == {"Users": 50, "events": 400, "hits": 1}
    events = pq.read_table(exported / "events").sort_by("writetime(v)")
    assert events["v"].to_pylist() == [f"v{n}" for n in range(400)]
    assert events["writetime(v)"].to_pylist() == list(range(1000, 1400))
    assert events["ttl(v)"].null_count == 200
    assert pq.read_table(exported / "hits").to_pylist() == [{"id": 1, "n": 5}]
    assert widescan("verify", exported, "--json").expect(0).summary["rows"] == 451
    listed = json.loads(widescan("ls", exported, "--json").expect(0).stdout)["tables"]
    assert {table["name"]: table["rows"] for table in listed} == rows_in(exported)
    assert "several tables" in widescan("count", exported).expect(2).stderr


def schema_of(session, keyspace):
    """All that the server knows of the keyspace, but for names and ids."""
    found = {}
    for table in [
        "keyspaces",
        "types",
        "tables",
        "columns",
        "indexes",
        "views",
        "functions",
        "aggregates",
    ]:
        query = f"SELECT JSON * FROM system_schema.{table} WHERE keyspace_name = '{keyspace}'"
        found[table] = [
            json.loads(text) | {"keyspace_name": "", "id": "", "base_table_id": ""}
            for (text,) in session.execute(query)
        ]
    return found


def check_schema(session, folder, keyspace):
    twin = f"{keyspace}_twin"
    try:
        run_script(session, (folder / "schema.cql").read_text().replace(keyspace, twin))
        assert schema_of(session, twin) == schema_of(session, keyspace)
    finally:
        session.execute(f"DROP KEYSPACE IF EXISTS {twin}")


@pytest.mark.slow
def test_the_schema_makes_the_same_keyspace(cql, shop, exported):
    check_schema(cql, exported, shop.name)


class CassandraWithFunctions(Cassandra):
    """Before 4.0, functions need the Java driver, which the server's artifact leaves optional."""

    def _jars(self):
        if self.version >= "4.0":
            return super()._jars()
        folder = self.folder.with_name("jars")
        if not folder.exists():
            folder.mkdir()
            # The driver's own dependencies would clash with the server's.
            driver = maven_jars(["com.datastax.cassandra:cassandra-driver-core:3.0.1:shaded"])
            for jar in [*super()._jars().glob("*.jar"), *driver.glob("cassandra-driver*.jar")]:
                (folder / jar.name).symlink_to(jar)
        return folder


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.11", "5.0"])
def test_views_functions_and_compact_tables(widescan, tmp_path, version):
    features = ["materialized_views", "user_defined_functions", "sasi_indexes"]
    settings = {f"enable_{feature}": True for feature in features}
    with (
        CassandraWithFunctions(tmp_path / "server", version=version, settings=settings) as server,
        server.session() as session,
        temporary_keyspace(session, server.address) as keyspace,
    ):
        for script in (SCHEMA, EXTRAS, COMPACT):
            run_script(session, script, keyspace.name)
        table_of(keyspace, "flat").insert("k, a", ((k, k) for k in range(1000)))
        address = f"cql://{server.address}/{keyspace.name}"
        widescan("export", address, "--to", tmp_path / "out").expect(0)
        assert rows_in(tmp_path / "out") == dict.fromkeys([*TABLES, "bare", "dense"], 0) | {
            "flat": 1000
        }
        check_schema(session, tmp_path / "out", keyspace.name)

        server.nodetool("flush")
        server.nodetool("refreshsizeestimates")
        listed = json.loads(widescan("ls", address, "--json").expect(0).stdout)["tables"]
        by_name = {table["name"]: table for table in listed}
        assert by_name["a_view"]["kind"] == "view"
        assert by_name["flat"]["bytes"] > 1000


def test_verify_names_what_is_wrong(widescan, copy):
    (part,) = (copy / "events").glob("part-*")
    part.write_bytes(part.read_bytes()[::-1])
    (copy / "schema.cql").write_text("")
    (copy / "hits").rename(copy / "other")
    result = widescan("verify", copy, "--json").expect(1)
    assert result.stdout.splitlines() == [
        "stale schema.cql",
        f"stale events/{part.name}",
        "missing hits/_manifest.json",
        "orphaned other/_manifest.json",
    ]
    assert [result.summary[kind] for kind in ("missing", "stale", "orphaned")] == [1, 2, 1]


def test_a_folder_is_replaced_only_when_asked(widescan, shop, copy, tmp_path):
    before = manifest_of(copy)
    assert "not empty" in widescan("export", shop.address, "--to", copy).expect(2).stderr
    assert "already" in widescan("export", shop.address, "--to", copy, "--resume").expect(0).stderr
    widescan("export", shop.address, "--to", copy, "--resume", "--format", "csv").expect(2)
    widescan("export", shop.address, "--to", copy, "--overwrite", "--where", "id = 1").expect(2)
    widescan("export", shop.address, "--to", copy, "--overwrite", "--dry-run").expect(0)
    widescan("export", shop.address, "--to", copy / "events", "--overwrite").expect(2)
    assert manifest_of(copy) == before
    widescan("verify", copy).expect(0)

    shutil.copytree(copy / "hits", copy / "dropped")
    (copy / "notes.txt").touch()
    widescan("export", shop.address, "--to", copy, "--overwrite", "--format", "jsonl").expect(0)
    assert (copy / "notes.txt").exists()
    assert list(copy.glob("*/*.parquet")) == []
    widescan("verify", copy).expect(0)


def test_what_suits_only_one_table_is_refused(widescan, shop, tmp_path):
    for flags in ([], ["--to", tmp_path / "a.parquet"], ["--to", tmp_path / "a", "--limit", 1]):
        widescan("export", shop.address, *flags).expect(2)
    assert list(tmp_path.iterdir()) == []


def killed_at(widescan, proxy, table, *arguments):
    """Runs a command, in which `{hosts}` is the server, until it asks for a page of the table."""
    reached, killed = threading.Event(), threading.Event()

    def hold(page):
        if f'"{table}"' in page.query:
            reached.set()
            killed.wait(60)

    with proxy(hold) as relay:
        given = [str(argument).replace("{hosts}", relay.address) for argument in arguments]
        with widescan.start(*given) as process:
            assert reached.wait(60), process.stderr
            process.send_signal(signal.SIGKILL)
            process.wait()
        killed.set()


def test_a_resumed_export_keeps_its_own_tables_and_no_older_ones(widescan, proxy, shop, copy):
    def jobs():
        return {table: manifest_of(copy / table)["job"]["id"] for table in TABLES}

    old = jobs()
    flags = ["--to", copy, "--overwrite"]
    killed_at(widescan, proxy, "events", "export", f"cql://{{hosts}}/{shop.name}", *flags)
    middle = jobs()
    assert [middle[table] == old[table] for table in TABLES] == [False, True, True]
    assert widescan("verify", copy).expect(1).stdout == "missing _manifest.json\n"
    widescan("load", copy, "--to", shop.address).expect(2)

    summary = widescan("export", shop.address, *flags, "--resume", "--json").expect(0).summary
    assert (summary["rows"], summary["resumed_rows"]) == (451, 50)
    assert [jobs()[table] == middle[table] for table in TABLES] == [True, False, False]
    assert list(copy.glob("**/_ledger*")) == []
    widescan("verify", copy).expect(0)


def test_shards_publish_one_export_on_s3(widescan, shop, minio, unique_name):
    s3, env, folder = minio.filesystem(), minio.environment(), f"s3://{unique_name}/shop"
    s3.create_dir(unique_name)
    try:
        export = ["export", shop.address, "--to", folder, "--json", "--shard"]
        first = widescan(*export, "2/3", env=env).expect(0).summary
        assert first["shards_missing"] == 2
        widescan("verify", folder, env=env).expect(1)
        with (
            widescan.start(*export, "0/3", env=env) as a,
            widescan.start(*export, "1/3", env=env) as b,
        ):
            summaries = [first, a.wait().expect(0).summary, b.wait().expect(0).summary]
        assert sum(summary["rows"] for summary in summaries) == 451
        assert 451 in [summary.get("total_rows") for summary in summaries]
        assert widescan("verify", folder, "--json", env=env).expect(0).summary["rows"] == 451
        assert pq.read_table(f"{unique_name}/shop/events", filesystem=s3).num_rows == 400
        assert "already" in widescan(*export, "1/3", env=env).expect(0).stderr
        assert "--run-id" in widescan(*export, "1/3", "--overwrite", env=env).expect(2).stderr
    finally:
        s3.delete_dir(unique_name)


def test_a_changed_schema_is_not_continued(widescan, cassandra, cql, tmp_path):
    with temporary_keyspace(cql, cassandra.address) as keyspace:
        export = ["export", f"cql://{cassandra.address}/{keyspace.name}", "--to"]
        widescan(*export, tmp_path / "empty").expect(0)
        assert rows_in(tmp_path / "empty") == {}
        table = keyspace.table("k int PRIMARY KEY")
        widescan(*export, tmp_path / "out", "--shard", "0/2").expect(0)
        table.execute("ALTER TABLE {t} ADD v int")
        assert "schema" in widescan(*export, tmp_path / "out", "--shard", "1/2").expect(2).stderr


@pytest.fixture
def twin(cassandra, cql, shop, exported):
    """An empty keyspace, made by the export's schema."""
    name = f"{shop.name}_load"
    run_script(cql, (exported / "schema.cql").read_text().replace(shop.name, name))
    keyspace = Keyspace(cql, cassandra.address, name)
    keyspace.address = f"cql://{cassandra.address}/{name}"
    yield keyspace
    cql.execute(f"DROP KEYSPACE {name}")


def contents(keyspace):
    """The values, write times and presence of TTLs that the driver sees."""
    found = []
    for table, columns in [
        ("events", 'a, b, at, "Seq", s, v, toJson(who), writetime(v), writetime(s), ttl(v) AS t'),
        ("Users", "id, name, tags, m, writetime(name), ttl(name) AS t"),
    ]:
        rows = table_of(keyspace, table).execute(f"SELECT {columns} FROM {{t}}")
        found += [row | {"t": row["t"] and round(row["t"], -4)} for row in rows]
    return found


@pytest.mark.slow
def test_a_load_takes_the_folder_back(widescan, shop, exported, twin):
    widescan("load", exported, "--to", twin.address, "--dry-run").expect(0)
    assert contents(twin) == []
    summary = widescan("load", exported, "--to", twin.address, "--json").expect(5).summary
    assert (summary["rows"], summary["reserved_bytes"]) == (450, 0)
    assert "hits (a counter" in summary["shortfall"]
    assert contents(twin) == contents(shop) != []
    assert len(table_of(twin, "Users").execute("SELECT id FROM {t} WHERE name = 'u7'")) == 1


@pytest.mark.slow
def test_shards_copy_a_keyspace_without_a_folder(widescan, shop, twin, tmp_path):
    for shard in range(2):
        flags = ["--shard", f"{shard}/2", "--ledger", tmp_path, "--json"]
        summary = widescan("load", shop.address, "--to", twin.address, *flags).expect(5).summary
        assert summary["shards_missing"] == 1 - shard
    assert summary["total_rows"] == 450
    assert contents(twin) == contents(shop)


@pytest.mark.slow
def test_nothing_is_loaded_unless_every_table_fits(widescan, exported, copy, twin):
    table_of(twin, "events").execute("ALTER TABLE {t} DROP v")
    assert "the table events" in widescan("load", exported, "--to", twin.address).expect(2).stderr
    shutil.rmtree(copy / "events")
    assert "events is missing" in widescan("load", copy, "--to", twin.address).expect(3).stderr
    widescan("load", exported / "Users", "--to", twin.address).expect(2)
    assert table_of(twin, "Users").execute("SELECT id FROM {t}") == []


@pytest.mark.slow
def test_a_resumed_load_passes_over_finished_tables(widescan, proxy, shop, twin):
    def load(source, *flags):
        return ["load", source, "--to", twin.address, *flags]

    killed_at(widescan, proxy, "events", *load(f"cql://{{hosts}}/{shop.name}"))
    assert len(contents(twin)) == 50
    widescan(*load(shop.address, "--resume", "--columns", "*")).expect(2)
    summary = widescan(*load(shop.address, "--resume", "--json")).expect(5).summary
    assert (summary["rows"], summary["resumed_rows"], summary["rows_read"]) == (450, 50, 400)
    assert contents(twin) == contents(shop)


@pytest.fixture
def stamped(cassandra, cql):
    """A keyspace with two tables, in which a job can store its now()."""
    with temporary_keyspace(cql, cassandra.address) as keyspace:
        for name in ("first", "second"):
            keyspace.table("k int PRIMARY KEY, at timestamp", name).insert(
                "k", ((k,) for k in range(40))
            )
        yield keyspace


@pytest.mark.slow
@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize("command", ["export", "load"])
def test_now_is_one_time_for_all_tables(
    widescan, proxy, cassandra, stamped, tmp_path, command, sharded
):
    address = f"cql://{cassandra.address}/{stamped.name}"
    flags = ["--columns", "k, now() AS at", "--to"]
    flags += [tmp_path] if command == "export" else [address, "--ledger", tmp_path]
    runs = [["--shard", "0/2"], ["--shard", "1/2"]] if sharded else [["--resume"]]
    killed_at(
        widescan, proxy, "first", command, f"cql://{{hosts}}/{stamped.name}", *flags, *runs[0]
    )
    for run in runs:
        widescan(command, address, *flags, *run).expect(0)

    def times(table):
        if command == "export":
            return pq.read_table(tmp_path / table)["at"].to_pylist()
        return [row["at"] for row in table_of(stamped, table).execute("SELECT at FROM {t}")]

    found = times("first") + times("second")
    assert found[0] is not None
    assert found == [found[0]] * 80
