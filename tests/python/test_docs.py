"""Runs the examples of the pages on Python and SQL against the test servers."""

import json
import shutil
import sys

import pyarrow.parquet as pq
import pytest

from harness.docs import examples
from harness.process import run


@pytest.fixture
def folder(orders, tmp_path):
    shutil.copy(orders, tmp_path)
    return tmp_path


def test_python(folder, remote, keyspace, rich_graph):
    address, _, environment = remote
    environment["LAKE_KEY"] = environment.pop("AWS_ACCESS_KEY_ID")
    environment["LAKE_SECRET"] = environment.pop("AWS_SECRET_ACCESS_KEY")
    regions = keyspace.table("region text PRIMARY KEY, name text")
    regions.insert("region, name", [("eu", "Europe")])

    with rich_graph.twin("byValue") as twin:
        twin.graph.write_properties(folder / "graph.properties")
        redirection = dict([twin.redirection[1].split("=")])
        code = "\n".join(
            examples("reference/python.md", "python") + examples("reference/sql.md", "python")
        )
        for shown, real in {
            "s3://lake/orders.parquet": address,
            "cql://127.0.0.1/shop/regions": regions.address,
            '"byName"': f'"byValue", option={redirection}',
        }.items():
            assert shown in code
            code = code.replace(shown, real)
        run([sys.executable, "-c", code], cwd=folder, env=environment).expect(0)
        twin.assert_complete()


@pytest.mark.slow
def test_shell(folder, table):
    command, *exports = examples("reference/sql.md", "sh")
    run(["bash", "-ec", "".join(exports)], cwd=folder).expect(0)
    for written in ("sorted", "by_customer.parquet"):
        assert len(pq.read_table(folder / written)) == len(table)
    lines = run(["bash", "-c", command], cwd=folder).expect(0).stdout.splitlines()
    assert sum(json.loads(line)["count(*)"] for line in lines) == len(table)
