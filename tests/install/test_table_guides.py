"""Follows the guides for Cassandra tables and for lakes."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector

from harness.tables import Table, temporary_keyspace
from oracle.paimon import assert_same_rows, rows_of
from oracle.paimon_planning import tables_of

pytestmark = pytest.mark.slow

ORDERS = "customer int, line int, product text, total decimal, PRIMARY KEY (customer, line)"


@pytest.fixture
def s3(minio):
    return minio.filesystem()


@pytest.fixture
def orders(cassandra, cql):
    """Every second customer's rows expire."""
    with temporary_keyspace(cql, cassandra.address) as keyspace:
        table = keyspace.table(ORDERS, "orders")
        table.each(
            "INSERT INTO {t} (customer, line, product, total) VALUES (?, ?, ?, ?) USING TTL ?",
            ((n // 10, n % 10, f"p{n}", Decimal(n) / 4, n // 10 % 2 * 90_000) for n in range(2000)),
        )
        yield table


def set_date(folder, day):
    """Replaces the `date` that the guide's commands find."""
    command = folder / "bin" / "date"
    command.write_text(f"#!/bin/sh\necho {day}\n")
    command.chmod(0o755)


def cron_command(steps):
    return steps.take("crontab").split(maxsplit=5)[-1]


def test_export_every_night(guide, orders, s3, bucket, tmp_path):
    def exported():
        table = pq.read_table(f"{bucket}/orders", filesystem=s3)
        return sorted(table["product"].to_pylist())

    def stored():
        return sorted(row["product"] for row in orders.execute("SELECT product FROM {t}"))

    real = {"cql://db1/shop/orders": orders.address, "s3://lake": f"s3://{bucket}"}
    with guide("export-every-night", real) as steps:
        steps.run()
        steps.run()
        assert exported() == stored()
        set_date(tmp_path, "2026-02-01")
        orders.execute("DELETE FROM {t} WHERE customer = 1")
        assert steps.run().stderr == ""
        assert exported() == (first_night := stored())
        assert "widescan_exit_status{" in (tmp_path / "orders.prom").read_text()

        nightly = cron_command(steps)
        orders.execute("DELETE FROM {t} WHERE customer = 2")
        assert steps.shell(nightly).expect(0).stderr.startswith("warning: ")
        assert exported() == first_night
        set_date(tmp_path, "2026-02-02")
        assert steps.shell(nightly).expect(0).stderr == ""
        assert exported() == stored() != first_night


def test_migrate_a_table(guide, orders, keyspace, unique_name):
    copy = Table(keyspace.session, orders.server, keyspace.name, unique_name)
    real = {
        "cql://old/shop/orders": orders.address,
        "cql://new/shop/orders": copy.address,
        "shop.orders": str(copy),
    }

    def contents(table):
        columns = "customer, line, product, total, writetime(total), ttl(total) AS expires"
        rows = table.execute(f"SELECT {columns} FROM {{t}}")
        return [row | {"expires": bool(row["expires"])} for row in rows]

    with guide("migrate-a-table", real) as steps:
        copy.execute(steps.take("cql"))
        steps.run()
        assert contents(copy) == []
        steps.run()
        assert contents(copy) == contents(orders)

        orders.execute("INSERT INTO {t} (customer, line, total) VALUES (900, 0, 1) USING TTL 9000")
        orders.execute("UPDATE {t} SET total = 12.5 WHERE customer = 7 AND line = 3")
        orders.execute("DELETE FROM {t} WHERE customer = 9 AND line = 1")
        steps.run(status=1)
        steps.run()
        steps.run()
    assert contents(copy) == contents(orders)


def test_read_paimon_changes(guide, s3, bucket, tmp_path):
    table = tables_of("Changes")["deduplicate"]
    last = int((table.path / "snapshot" / "LATEST").read_text())

    def upload(files):
        for file in files:
            key = f"{bucket}/shop.db/orders/{file.relative_to(table.path)}"
            with s3.open_output_stream(key) as stream:
                stream.write(file.read_bytes())

    def commit(*snapshots):
        """Files are not part of the table until a snapshot names them."""
        upload(table.path / "snapshot" / f"snapshot-{number}" for number in snapshots)

    def check_night(day, between):
        options = {"incremental-between": between, "incremental-between-scan-mode": "delta"}
        expected = next(r.rows for r in table.reads if r.options == options and not r.projected)
        assert expected
        assert_same_rows(rows_of(pq.read_table(tmp_path / "orders" / day)), expected, day)

    upload(f for f in table.path.rglob("*") if f.is_file() and f.parent.name != "snapshot")
    commit(1)
    with guide("read-paimon-changes", {"s3://lake": f"s3://{bucket}"}) as steps:
        steps.run()
        steps.run()
        commit(2)
        set_date(tmp_path, "2026-02-01")
        steps.run()
        nightly = cron_command(steps)
        steps.run()
        check_night("2026-02-01", "1,2")

        set_date(tmp_path, "2026-02-02")
        steps.shell(nightly).expect(0)
        commit(*range(3, last + 1))
        assert "warning: " in steps.shell(nightly).expect(0).stderr
        assert len(pq.read_table(tmp_path / "orders" / "2026-02-02")) == 0

        set_date(tmp_path, "2026-02-04")
        steps.shell(nightly).expect(0)
        check_night("2026-02-04", f"2,{last}")


def test_compact_a_lake(guide, s3, bucket):
    rows, days = 200_000, 3
    times = [
        datetime(2026, 1, 1) + timedelta(days=n % days, seconds=n % 86_400) for n in range(rows)
    ]
    events = pa.table({"id": range(rows), "ts": times})
    for first in range(0, rows, 1000):
        key = f"{bucket}/raw/events-{first:06}.parquet"
        pq.write_table(events.slice(first, 1000), key, filesystem=s3)

    with guide("compact-a-lake", {"s3://lake": f"s3://{bucket}"}) as steps:
        for _ in ("list", "dry run", "rewrite"):
            steps.run()
        assert steps.run().stdout == f"{rows}\n{rows}\n"
        one_day = sum(time.date() == date(2026, 1, 2) for time in times)
        assert steps.run().stdout == f"{one_day}\n"

    files = s3.get_file_info(FileSelector(f"{bucket}/events", recursive=True))
    assert sum(file.extension == "parquet" for file in files) == days
    found = pq.read_table(f"{bucket}/events", filesystem=s3).sort_by("id")
    assert found.select(["id", "ts"]).equals(events)
    assert found["day"].to_pylist() == [time.date().isoformat() for time in times]
