import sys
import textwrap

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.process import run
from harness.relay import Relay


@pytest.fixture(scope="session")
def table():
    random = np.random.default_rng(8)
    rows = 400_000
    return pa.table(
        {
            "id": np.arange(rows),
            "region": pa.array(["eu", "us", "asia", None]).take(random.integers(4, size=rows)),
            "customer": random.integers(2**40, size=rows),
            "amount": random.integers(1000, size=rows),
        }
    )


@pytest.fixture(scope="session")
def orders(table, tmp_path_factory):
    """`table` as a file of 16 row groups."""
    path = tmp_path_factory.mktemp("orders") / "orders.parquet"
    pq.write_table(table, path, row_group_size=len(table) // 16)
    return path


@pytest.fixture
def damaged(orders, tmp_path):
    """A copy of `orders` whose last row group cannot be decoded."""
    content = bytearray(orders.read_bytes())
    chunk = pq.read_metadata(orders).row_group(15).column(0)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    content[start : start + 1000] = b"\xff" * 1000
    path = tmp_path / "damaged.parquet"
    path.write_bytes(content)
    return path


@pytest.fixture
def remote(orders, minio, unique_name):
    """The address of `orders` in S3, a relay to there, and the storage options that use it."""
    s3 = minio.filesystem()
    s3.create_dir(unique_name)
    with s3.open_output_stream(f"{unique_name}/orders.parquet") as file:
        file.write(orders.read_bytes())
    with Relay(minio.host, minio.port) as relay:
        options = minio.environment(relay.address)
        del options["AWS_EC2_METADATA_DISABLED"]
        yield f"s3://{unique_name}/orders.parquet", relay, options
    s3.delete_dir(unique_name)


@pytest.fixture
def script(orders):
    """Runs Python code in a process of its own, where `ws` is the package and `orders` the file."""

    def run_script(code, **options):
        preamble = f"import widescan as ws\norders = {str(orders)!r}\n"
        return run([sys.executable, "-c", preamble + textwrap.dedent(code)], timeout=60, **options)

    return run_script
