"""Each way to install widescan, done as a new user would: outside the checkout and ./dev."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from bundle import artifacts, elf
from harness.cache import ROOT
from harness.docs import Guide
from harness.process import run

WHEEL_PYTHONS = os.environ.get("WIDESCAN_WHEEL_PYTHONS", sys.executable).split(os.pathsep)
WHEELS = [f"wheel:{python}" for python in WHEEL_PYTHONS]


@dataclass
class Install:
    prefix: Path

    def run(self, *command, **variables):
        """With an empty environment but for `variables`, and a PATH that lacks the install."""
        variables = {"PATH": "/usr/bin:/bin", "AWS_EC2_METADATA_DISABLED": "true", **variables}
        settings = (f"{name}={value}" for name, value in variables.items())
        return run(["env", "-i", *settings, *command], cwd=self.prefix.parent)

    def widescan(self, *args, **variables):
        return self.run(self.prefix / "bin" / "widescan", *args, **variables)

    def shell(self, script, folder, **variables):
        """Runs commands in `folder`, which is also the home, with the install on the PATH."""
        tools = folder / "bin"
        if not tools.exists():
            tools.mkdir()
            (tools / "jq").symlink_to(shutil.which("jq"))
        path = f"{tools}:{self.prefix / 'bin'}:/usr/bin:/bin"
        return self.run("bash", "-ec", f"cd\n{script}", HOME=folder, PATH=path, **variables)

    def python(self, program, *args):
        return self.run(self.prefix / "bin" / "python", "-c", program, *args)

    def binaries(self):
        """Those of widescan, in a prefix that may hold other packages."""
        packages = list(self.prefix.glob("lib/python*/site-packages/widescan"))
        folder = packages[0] if packages else next(self.prefix.glob("lib*"))
        return [self.prefix / "bin" / "widescan", *elf.files_under(folder)]


def with_cmake(prefix):
    run(["cmake", "--install", ROOT / "build/release", "--prefix", prefix]).expect(0)


def from_tarball(prefix):
    (tarball,) = artifacts.DIST.glob("*.tar.gz")
    prefix.mkdir()
    subprocess.run(["tar", "-xf", tarball, "-C", prefix, "--strip-components=1"], check=True)


def pip_install(python, prefix, *args, **variables):
    """Keeps the environment, which may say where pip finds packages."""
    variables = os.environ | {"PYTHONPATH": ""} | variables
    subprocess.run([python, "-m", "venv", prefix], env=variables, check=True)
    pip = [prefix / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, *args], env=variables, check=True)


def from_wheel(prefix, python):
    (wheel,) = artifacts.DIST.glob("*-cp{}{}-*.whl".format(*artifacts.version_of(python)))
    pip_install(python, prefix, f"{wheel}[sql,polars]", "duckdb")


def from_git(prefix):
    """Of the last commit. pip's own clone lies under ccache's base, to share the objects."""
    clones = prefix.parent / "clones"
    clones.mkdir()
    settings = artifacts.preset_settings("pip")
    variables = {"TMPDIR": str(clones), "CCACHE_BASEDIR": str(clones)}
    pip_install(sys.executable, prefix, f"git+file://{ROOT}", *settings, **variables)


@pytest.fixture(scope="session")
def installs(tmp_path_factory):
    """Installs each kind once, under a path with a space."""
    ways = {"cmake": with_cmake, "tarball": from_tarball, "wheel": from_wheel, "git": from_git}
    made = {}

    def get(kind):
        if kind not in made:
            way, *args = kind.split(":", 1)
            prefix = tmp_path_factory.mktemp(way) / "my tools"
            ways[way](prefix, *args)
            made[kind] = Install(prefix)
        return made[kind]

    yield get
    for install in made.values():
        shutil.rmtree(install.prefix)


def packaged(*kinds):
    return [pytest.param(kind, marks=pytest.mark.package) for kind in kinds]


@pytest.fixture(params=["cmake", *packaged("tarball", *WHEELS, "git")])
def install(request, installs):
    return installs(request.param)


@pytest.fixture(params=["cmake", *packaged("tarball", *WHEELS)])
def guide(request, installs, minio, tmp_path):
    """Opens a guide, whose commands run in the test's folder."""

    def open_guide(name, real, **variables):
        variables |= minio.environment()
        shell = partial(installs(request.param).shell, folder=tmp_path, **variables)
        return Guide(name, shell, real)

    return open_guide


@pytest.fixture(params=packaged("tarball", *WHEELS))
def bundled(request, installs):
    return installs(request.param)


@pytest.fixture(params=packaged(*WHEELS))
def wheel(request, installs):
    return installs(request.param)
