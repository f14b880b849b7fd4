"""Stores other than plain S3, and a source and a destination in different ones."""

import itertools
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector

from harness.foreign_stores import R2, GoogleStorage, RequesterPays, VirtualHostsOnly
from harness.minio import ACCESS_KEY, SECRET_KEY, Minio
from harness.s3_gateway import Gateway
from harness.server import free_ports

ROWS = pa.table({"n": range(100)})
# Keys for AWS, which must reach no other store, and an endpoint at which nothing listens.
AWS = {
    "AWS_ACCESS_KEY_ID": "for-aws",
    "AWS_SECRET_ACCESS_KEY": "aws-s3cret",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
}


def options(values, prefix=""):
    return [f"--option={prefix}{name}={value}" for name, value in values.items()]


def paimons(endpoint):
    return {"s3.endpoint": endpoint, "s3.access-key": ACCESS_KEY, "s3.secret-key": SECRET_KEY}


@pytest.fixture
def bucket(bucket, minio):
    pq.write_table(ROWS, f"{bucket}/in?#.parquet", filesystem=minio.filesystem())
    return bucket


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    """Another server, which also takes virtual hosts. libcurl finds NAME.localhost on loopback."""
    with Minio(tmp_path_factory.mktemp("minio"), *free_ports(1), domain="localhost") as server:
        yield server


def copy_within(widescan, minio, root, *flags, env=None):
    """Copies to a folder and to a file, neither of which may be written twice."""
    bucket = root.partition("://")[2]
    for key in ("out/", "out.parquet"):
        command = ["export", f"{root}/in?#.parquet", "--to", f"{root}/{key}", *flags]
        result = widescan(*command, env=AWS | (env or {})).expect(0)
        assert pq.read_table(f"{bucket}/{key}", filesystem=minio.filesystem()) == ROWS
        widescan(*command, "--limit", 1, env=AWS | (env or {})).expect(2)
    widescan("verify", f"{root}/out", *flags, env=AWS | (env or {})).expect(0)
    return result


@pytest.mark.parametrize("style", ["option", "profile"])
def test_virtual_hosts(widescan, second, unique_name, tmp_path, style):
    s3 = second.filesystem()
    s3.create_dir(unique_name)
    pq.write_table(ROWS, f"{unique_name}/in?#.parquet", filesystem=s3)
    (tmp_path / "config").write_text("[default]\ns3 =\n  addressing_style = virtual\n")
    hosts = set()

    class Watching(Gateway):
        def _serve(self, exchange):
            hosts.add(exchange.headers["Host"])
            super()._serve(exchange)

    with Watching(second) as gateway:
        flags = options(paimons(f"http://localhost:{gateway.port}"))
        env = {"AWS_CONFIG_FILE": str(tmp_path / "config")} if style == "profile" else {}
        flags += ["--option=s3.path.style.access=false"] if style == "option" else []
        copy_within(widescan, second, f"s3://{unique_name}", *flags, env=env)
    assert hosts == {f"{unique_name}.localhost:{gateway.port}"}


def test_oss(widescan, minio, bucket):
    with VirtualHostsOnly(minio, "x-oss-forbid-overwrite") as store:
        keys = {"accessKeyId": "for-oss", "accessKeySecret": "x", "endpoint": store.endpoint}
        copy_within(widescan, minio, f"oss://{bucket}", *options(keys, "fs.oss."))
        assert store.key_ids == {"for-oss"}
        assert "FileAlreadyExists" in store.refusals

        as_s3 = widescan(
            "count", f"s3://{bucket}/out", env=AWS | {"AWS_ENDPOINT_URL": store.endpoint}
        )
        assert "s3.path.style.access=false" in as_s3.expect(3).stderr
        unsigned = widescan(
            "count", f"oss://{bucket}/out", env=AWS | {"OSS_ENDPOINT": store.endpoint}
        )
        assert "OSS_ACCESS_KEY_ID" in unsigned.expect(3).stderr


def test_cos(widescan, minio, bucket):
    with VirtualHostsOnly(minio, "x-cos-forbid-overwrite") as store:
        env = {"TENCENTCLOUD_SECRET_ID": "for-cos", "TENCENTCLOUD_SECRET_KEY": "x"}
        flags = options({"fs.cosn.bucket.endpoint_suffix": store.endpoint})
        copy_within(widescan, minio, f"cos://{bucket}", *flags, env=env)
    assert store.key_ids == {"for-cos"}
    assert "FileAlreadyExists" in store.refusals


GOOGLE_KEYS = {"GS_ACCESS_KEY_ID": "for-google", "GS_SECRET_ACCESS_KEY": "x"}


@pytest.mark.slow
def test_google(widescan, minio, bucket):
    with GoogleStorage(minio) as store:
        flags = options({"gs.endpoint": store.url})
        copy_within(widescan, minio, f"gs://{bucket}", *flags, env=GOOGLE_KEYS)
    assert store.key_ids == {"for-google"}
    assert "NotImplemented" in store.refusals


@pytest.mark.slow
def test_one_of_two_rivals_gets_the_lock_of_a_store_without_conditions(widescan, minio, bucket):
    class Racing(GoogleStorage):
        """Holds the first write of each rival until both have seen that there is no lock."""

        def _depart(self, exchange):
            is_claim = exchange.command == "PUT" and exchange.path.endswith("_ledger.lock")
            if is_claim and next(claims) < 2:
                both.wait(60)
            return super()._depart(exchange)

    claims, both = itertools.count(), threading.Barrier(2)
    with Racing(minio) as store:
        command = ["export", f"gs://{bucket}/in?#.parquet", "--to", f"gs://{bucket}/out/"]
        command += options({"gs.endpoint": store.url})
        with (
            widescan.start(*command, env=GOOGLE_KEYS) as one,
            widescan.start(*command, env=GOOGLE_KEYS) as other,
        ):
            winner, loser = sorted([one.wait(), other.wait()], key=lambda result: result.status)
    assert "no conditional writes" in winner.expect(0).stderr
    assert "another process is running this job" in loser.expect(4).stderr
    assert pq.read_table(f"{bucket}/out", filesystem=minio.filesystem()) == ROWS


def test_r2_gets_parts_of_their_final_size_from_the_start(widescan, minio, bucket, orders):
    with R2(minio) as store:
        command = ["export", orders, "--to", f"s3://{bucket}/out.csv", "--memory", "36MiB"]
        widescan(*command, env=store.environment).expect(0)
    *full, last = (size for _, size in sorted(store.part_sizes.items()))
    # Parts that start at the least size grow after 500, which R2 refuses.
    assert len(set(full)) == 1 < len(full)
    assert last <= full[0] > 5 * 2**20


def test_requester_pays(widescan, minio, bucket):
    option = "s3.requester.pays.enabled=true"
    with RequesterPays(minio) as store:
        command = ["count", f"s3://{bucket}/in?#.parquet"]
        assert option in widescan(*command, env=store.environment).expect(3).stderr
        copy_within(widescan, minio, f"s3://{bucket}", "--option", option, env=store.environment)


@pytest.mark.parametrize("key", ["out/", "out.parquet"])
@pytest.mark.parametrize("style", ["options", "profile"])
def test_a_copy_between_two_stores(widescan, minio, second, bucket, tmp_path, key, style):
    second.filesystem().create_dir(bucket)
    (tmp_path / "config").write_text(
        f"[profile other]\nendpoint_url = {second.url}\n"
        f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
    )
    own = paimons(second.url) if style == "options" else {"s3.profile": "other"}
    flags = [*options(paimons(minio.url)), *options(own, "to."), "--verbose"]
    env = AWS | {"AWS_CONFIG_FILE": str(tmp_path / "config")}
    command = ["export", f"s3://{bucket}/in?#.parquet", "--to", f"s3://{bucket}/{key}"]
    assert SECRET_KEY not in widescan(*command, *flags, env=env).expect(0).stderr
    assert pq.read_table(f"{bucket}/{key}", filesystem=second.filesystem()) == ROWS
    assert len(minio.filesystem().get_file_info(FileSelector(bucket))) == 1


def test_a_ledger_takes_the_destinations_options(widescan, second, opensearch, source, unique_name):
    second.filesystem().create_dir(unique_name)
    command = ["reindex", source(ROWS), "--id", "n", "--index", unique_name, "--to", opensearch.url]
    command += ["--shard", "0/2", "--ledger", f"s3://{unique_name}/ledger"]
    result = widescan(*command, *options(paimons(second.url), "to."), env=AWS)
    opensearch.delete_index(unique_name)
    result.expect(0)
    assert second.filesystem().get_file_info(f"{unique_name}/ledger/_ledger.json").is_file


def test_a_misspelt_option_gets_the_near_one(widescan, minio, bucket):
    command = ["count", f"s3://{bucket}/in?#.parquet", "--option", "s3.acess-key=x"]
    assert "s3.access-key" in widescan(*command, env=minio.environment()).expect(2).stderr
