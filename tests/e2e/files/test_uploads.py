"""Exports to MinIO, through a gateway that watches the uploads and can spoil a request."""

import re
import signal
import threading

import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector

from harness.s3_gateway import Gateway
from harness.server import wait_until

MIB = 2**20


@pytest.fixture
def gateway(minio):
    with Gateway(minio) as server:
        yield server
    assert not server.faults, "a fault never fired"
    assert not server.open_uploads, "an upload was neither completed nor aborted"


@pytest.fixture
def s3(minio):
    return minio.filesystem()


@pytest.fixture
def export(widescan, gateway, bucket):
    return lambda path, key, *more: widescan(
        "export", path, "--to", f"s3://{bucket}/{key}", *more, env=gateway.environment
    )


def keys(s3, bucket):
    return sorted(
        info.path for info in s3.get_file_info(FileSelector(bucket, recursive=True)) if info.is_file
    )


@pytest.mark.parametrize("key", ["a b+c%20=é/out.parquet", "a b+c%20=é/"])
def test_the_rows_arrive_under_a_small_limit(widescan, export, s3, bucket, orders, key):
    result = export(orders, key, "--memory", "32MiB").expect(0)
    assert result.peak_rss_bytes <= widescan.rss_limit_bytes(32 * MIB)
    written = pq.read_table(f"{bucket}/{key}", filesystem=s3, partitioning=None)
    assert written == pq.read_table(orders)


def test_an_empty_object(export, s3, bucket, orders):
    export(orders, "out.jsonl", "--limit", 0).expect(0)
    assert s3.get_file_info(f"{bucket}/out.jsonl").size == 0
    export(orders, "out.jsonl").expect(2)


def test_a_folder_is_replaced_only_by_a_complete_overwrite(
    export, gateway, s3, bucket, orders, damaged_orders
):
    export(orders, "out", "--file-size", "4MiB").expect(0)
    assert gateway.completed[-1].endswith("/_manifest.json")
    before = keys(s3, bucket)
    assert len(before) > 3

    export(orders, "out").expect(2)
    export(damaged_orders, "out", "--file-size", "4MiB", "--overwrite").expect(3)
    assert [key for key in keys(s3, bucket) if "/_ledger" not in key] == before

    # A publication that fails halfway is finished by a resume, without reading a row.
    gateway.faults["POST .*part-000001.*uploadId"] = (403, "AccessDenied")
    export(orders, "out", "--file-size", "4MiB", "--overwrite").expect(3)
    assert "not finished" in export(f"s3://{bucket}/out", "copy").expect(3).stderr
    assert export(orders, "out", "--resume", "--json").expect(0).summary["rows_read"] == 0
    assert pq.read_table(f"{bucket}/out", filesystem=s3) == pq.read_table(orders)

    export(orders, "out", "--limit", 3, "--overwrite").expect(0)
    assert pq.read_table(f"{bucket}/out", filesystem=s3).num_rows == 3


def test_passing_faults_are_retried(export, gateway, s3, bucket, orders):
    gateway.faults["PUT .*partNumber=1"] = (503, "SlowDown")
    gateway.faults["PUT .*partNumber=2"] = "lose the reply"
    gateway.faults["POST .*uploadId"] = (200, "InternalError")
    gateway.faults["POST .*uploadId="] = "lose the reply"
    export(orders, "out.csv").expect(0)
    assert pyarrow.csv.read_csv(s3.open_input_stream(f"{bucket}/out.csv")) == pq.read_table(orders)


@pytest.mark.parametrize("key", ["out.parquet", "out/"])
def test_a_completion_counts_only_with_its_whole_result(export, gateway, s3, bucket, orders, key):
    gateway.faults["POST .*uploadId"] = b""
    gateway.faults["POST .*uploadId="] = b" \n<?xml version='1.0'?><CompleteMultipartUploadResult>"
    export(orders, key, "--limit", 3).expect(0)
    assert pq.read_table(f"{bucket}/{key}", filesystem=s3)["id"].to_pylist() == [0, 1, 2]


@pytest.mark.slow
def test_a_holder_whose_lock_is_taken_stops(widescan, gateway, s3, bucket, orders):
    lock = f"{bucket}/out/_ledger.lock"
    command = ["export", orders, "--to", f"s3://{bucket}/out", "--max-rate", 5000]
    with widescan.start(*command, env=gateway.environment) as holder:
        wait_until(lambda: gateway.open_uploads, "the upload", seconds=20)
        with s3.open_output_stream(lock) as file:
            file.write(b"elsewhere 1 0\n")
        assert "lost the lock" in holder.wait().expect(4).stderr
    assert s3.open_input_stream(lock).read() == b"elsewhere 1 0\n"
    assert keys(s3, bucket) == [f"{bucket}/out/_ledger.json", lock]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("delayed", "flags"),
    [
        (r"PUT .*0000001-\w+\.step\.json", ["--resume"]),
        (r"POST .*_manifest\.json.*uploadId", ["--overwrite", "--limit", 3]),
    ],
)
def test_a_stopped_holder_leaves_its_successors_export_alone(
    widescan, minio, s3, bucket, orders, delayed, flags
):
    def delay(request):
        if re.search(delayed, request):
            has_arrived.set()
            may_pass.wait(120)

    def files():
        return {key: s3.open_input_stream(key).read() for key in keys(s3, bucket)}

    has_arrived, may_pass = threading.Event(), threading.Event()
    command = ["export", orders, "--to", f"s3://{bucket}/out", "--file-size", "4MiB"]
    with (
        Gateway(minio, delay) as gateway,
        # A job that is over within a second may record all its parts in one step.
        widescan.start(*command, "--max-rate", 50_000, env=gateway.environment) as holder,
    ):
        assert has_arrived.wait(60)
        holder.send_signal(signal.SIGSTOP)
        widescan(*command, *flags, env=minio.environment()).expect(0)
        published = files()
        may_pass.set()
        holder.send_signal(signal.SIGCONT)
        assert "lost the lock" in holder.wait().expect(4).stderr
    assert files() == published
    assert not any("_ledger" in key for key in published)


@pytest.mark.parametrize(
    ("fault", "message"), [((403, "AccessDenied"), "AccessDenied"), ("garble", "Digest")]
)
def test_a_refused_part_fails_the_run(export, gateway, s3, bucket, orders, fault, message):
    gateway.faults["PUT .*partNumber=2"] = fault
    assert message in export(orders, "out.csv").expect(3).stderr
    assert keys(s3, bucket) == []


def test_an_upload_outlives_its_credentials(export, gateway, orders, tmp_path):
    environment = gateway.environment
    (tmp_path / "login.sh").write_text(
        f"echo >> {tmp_path}/logins\n"
        f"""echo '{{"Version": 1, "AccessKeyId": "{environment["AWS_ACCESS_KEY_ID"]}", """
        f""""SecretAccessKey": "{environment["AWS_SECRET_ACCESS_KEY"]}"}}'\n"""
    )
    (tmp_path / "config").write_text(f"[profile p]\ncredential_process = sh {tmp_path}/login.sh\n")
    environment |= {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    environment |= {"AWS_CONFIG_FILE": str(tmp_path / "config"), "AWS_PROFILE": "p"}
    gateway.faults["PUT .*partNumber=2"] = (400, "ExpiredToken")
    export(orders, "out.csv", "--overwrite").expect(0)
    assert len((tmp_path / "logins").read_text()) > 1


@pytest.mark.parametrize("key", ["out/", "out.csv"])
def test_an_interrupt_aborts_an_open_upload(widescan, gateway, s3, bucket, orders, key):
    command = ["export", orders, "--to", f"s3://{bucket}/{key}"]
    with widescan.start(*command, "--max-rate", 20_000, env=gateway.environment) as process:
        wait_until(lambda: gateway.open_uploads, "the upload", seconds=20)
        process.send_signal(signal.SIGINT)
        process.wait().expect(130)
    assert keys(s3, bucket) == []


def test_an_object_that_appears_meanwhile_is_kept(widescan, gateway, s3, bucket, orders):
    command = ["export", orders, "--to", f"s3://{bucket}/out.csv", "--max-rate", 150_000]
    with widescan.start(*command, env=gateway.environment) as process:
        wait_until(lambda: gateway.open_uploads, "the upload", seconds=20)
        with s3.open_output_stream(f"{bucket}/out.csv") as theirs:
            theirs.write(b"theirs")
        process.wait().expect(2)
    assert s3.open_input_stream(f"{bucket}/out.csv").read() == b"theirs"


def test_a_store_without_conditional_writes(export, gateway, s3, bucket, orders):
    gateway.faults["POST .*uploadId"] = (501, "NotImplemented")
    export(orders, "out.csv", "--limit", 0).expect(0)
    assert s3.open_input_stream(f"{bucket}/out.csv").read() == b"id,note,amount\n"


def test_a_missing_bucket(widescan, gateway, unique_name, orders):
    command = ["export", orders, "--to", f"s3://{unique_name}/out.csv"]
    assert "bucket" in widescan(*command, env=gateway.environment).expect(2).stderr


def test_a_private_authority_is_trusted_only_from_its_bundle(
    widescan, minio, bucket, orders, certificates, tmp_path
):
    def export_trusting(bundle):
        command = ["export", orders, "--limit", 1, "--to", f"s3://{bucket}/out.csv"]
        return widescan(*command, env=gateway.environment | {"AWS_CA_BUNDLE": str(bundle)})

    with Gateway(minio, tls=certificates.server_context()) as gateway:
        assert "AWS_CA_BUNDLE" in export_trusting("").expect(3).stderr
        assert "absent.pem" in export_trusting(tmp_path / "absent.pem").expect(3).stderr
        export_trusting(certificates.ca_pem).expect(0)
