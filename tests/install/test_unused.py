"""The guards around the libraries that the tarball and the wheel leave out."""

import signal
import subprocess
import sys

import pytest

from bundle import libraries, unused
from harness.process import run


@pytest.mark.parametrize(
    ("declaration", "library"),
    [
        ('extern "C" void psl_builtin(); auto* use = psl_builtin;', "psl"),
        ("namespace arrow::fs { void FinalizeS3(); } auto* use = arrow::fs::FinalizeS3;", "arrow"),
    ],
)
def test_refuses_to_bundle_code_that_uses_one(tmp_path, declaration, library):
    link = ["g++", "-shared", "-fPIC", "-o", tmp_path / "ours.so", "-x", "c++", "-"]
    link += ["-Wl,--no-as-needed", "-lcurl", "-larrow"]
    subprocess.run(link, input=declaration, text=True, check=True)
    with pytest.raises(RuntimeError, match=f"ours.so uses .*{library}"):
        libraries.bundle(tmp_path, into=tmp_path, licenses=tmp_path / "licenses")


def test_a_stand_in_says_its_name_and_aborts(tmp_path):
    library = tmp_path / "stand-ins.so"
    unused.build_stand_ins(["first", "second"], library)
    call = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).second()"
    result = run([sys.executable, "-c", call, library], cwd=tmp_path).expect(-signal.SIGABRT)
    assert "second is in a library that this package leaves out" in result.stderr
