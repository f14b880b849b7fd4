"""A ledger of each version, as the release that introduced it left one when killed."""

import json
import re
import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness.proxy import spawn
from harness.server import LOOPBACK

FIXTURES = Path(__file__).parent / "fixtures"
NUMBERS = (FIXTURES / "numbers.parquet").read_bytes()


class Numbers(BaseHTTPRequestHandler):
    """Unlike a local file, whose version holds its inode, this is the same on every machine."""

    def do_GET(self):
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups())
        body = NUMBERS[first : last + 1]
        self.send_response_only(206)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(NUMBERS)}")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def resume(widescan, tmp_path):
    with ThreadingHTTPServer((LOOPBACK, 0), Numbers) as server:
        spawn(server.serve_forever, 0.02)
        source = f"http://{LOOPBACK}:{server.server_port}/numbers.parquet"
        command = ["export", source, "--to", tmp_path, "--format", "csv", "--json"]
        yield lambda flag="--resume": widescan(*command, flag)
        server.shutdown()


@pytest.mark.parametrize("ledger", sorted(FIXTURES.glob("version-*")), ids=lambda path: path.name)
def test_every_version_resumes(resume, tmp_path, ledger):
    shutil.copytree(ledger, tmp_path, dirs_exist_ok=True)
    summary = resume().expect(0).summary
    assert 0 < summary["resumed_rows"] == 100 - summary["rows_read"]
    lines = [line for part in sorted(tmp_path.glob("part-*")) for line in part.read_text().split()]
    assert [int(line) for line in lines if line != "n"] == list(range(100))


def with_fields(**fields):
    return lambda text: json.dumps(json.loads(text) | fields)


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("_ledger.json", with_fields(version=2), "version 2"),
        ("_ledger.json", with_fields(id="../x"), "id"),
        ("_ledger.json", with_fields(pins={"storage.hostname": "x"}), "pins nothing"),
        ("_ledger.json", lambda text: text[:-20], "_ledger.json"),
        ("_ledger.json", lambda _: "[" * 100_000, "nested"),
        ("*.step.json", with_fields(done=[[0, 101]]), "does not fit"),
        ("*.step.json", with_fields(done=[[0, 30]]), "does not fit"),
        ("*.step.json", with_fields(done=[[5, 1]]), "not a number from"),
        ("*.step.json", with_fields(rows=-1), "not a number from"),
        ("*.step.json", with_fields(after="nowhere"), "gone"),
        ("*.step.json", lambda text: text.replace('"_widescan-', '"../_widescan-'), "hidden file"),
    ],
)
def test_a_damaged_ledger_is_refused_and_can_be_overwritten(
    resume, tmp_path, pattern, change, message
):
    shutil.copytree(FIXTURES / "version-1", tmp_path, dirs_exist_ok=True)
    file = min(tmp_path.glob(pattern))
    file.write_text(change(file.read_text()))
    assert message in resume().expect(3).summary["error"]
    assert resume("--overwrite").expect(0).summary["rows"] == 100
    assert len(list(tmp_path.iterdir())) == 2
