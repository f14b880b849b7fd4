"""Runs the examples of docs/reference/scaling.md against the test servers."""

import pyarrow.parquet as pq
import pytest

from harness.docs import examples

pytestmark = pytest.mark.slow


def test_the_manuals_examples(spark, keyspace, custom_graph, tmp_path):
    orders = keyspace.table("id int PRIMARY KEY, region text, amount int")
    orders.insert("id, region, amount", [(1, "eu", 3), (2, "us", 8)])
    copy = keyspace.table("id int PRIMARY KEY, region text, amount int")

    with custom_graph.twin("byName") as twin:
        properties = twin.graph.write_properties(tmp_path / "graph.properties")
        code = "\n".join(examples("reference/scaling.md", "python"))
        for shown, real in {
            "cql://db/shop/orders": orders.address,
            "cql://new/shop/orders": copy.address,
            "s3://ops/orders/": f"{tmp_path}/load/",
            "s3://lake/orders/": f"{tmp_path}/orders/",
            "s3://ops/byName/": f"{tmp_path}/ledger/",
            "/etc/graph.properties": str(properties),
            "shards=256": "shards=2",
            '"byName"': f'"byName", option="{twin.redirection[1]}"',
        }.items():
            assert shown in code
            code = code.replace(shown, real)
        names = {"spark": spark}
        exec(code, names)
        twin.assert_complete()

    assert [row.asDict() for row in names["orders"].collect()] == [{"region": "us", "amount": 8}]
    assert pq.read_table(tmp_path / "orders").num_rows == 2
    assert copy.execute("SELECT * FROM {t}") == orders.execute("SELECT * FROM {t}")
