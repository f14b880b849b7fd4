"""Programs outside the project, built against what `cmake --install` gives."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.docs import ROOT, examples
from harness.process import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it is installed, as a packager would."""
    folder = tmp_path_factory.mktemp("install")
    build = Path(shutil.which("widescan")).parent
    run(["cmake", "--install", build, "--prefix", folder / "staged"]).expect(0)
    return (folder / "staged").rename(folder / "prefix")


def build(project, prefix, folder):
    settings = {
        "CMAKE_PREFIX_PATH": f"{prefix};{os.environ['CONDA_PREFIX']}",
        "CMAKE_CXX_COMPILER": shutil.which("g++"),
        "CMAKE_CXX_FLAGS": "-Wall -Werror",
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",
        "CMAKE_LINKER_TYPE": "MOLD",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run(["cmake", "-G", "Ninja", "-S", project, "-B", folder, *definitions]).expect(0)
    compiled = run(["cmake", "--build", folder])
    assert compiled.status == 0, compiled.stdout


def vertex(number):
    """JanusGraph names a partitioned vertex by any of its copies, which differ in 5 bits."""
    return number & ~0b11111000 if number & 0b111 == 0b010 else number


def test_the_program_runs_and_only_public_headers_are_there(prefix):
    assert run([prefix / "bin" / "widescan", "--version"]).expect(0).stdout.startswith("widescan ")
    installed = {path.relative_to(prefix) for path in prefix.rglob("*.h")}
    assert installed == {path.relative_to(ROOT) for path in (ROOT / "include").rglob("*.h")}


def test_the_degree_histogram_agrees_with_janusgraph(prefix, rich_graph, tmp_path):
    build(ROOT / "examples" / "degree_histogram", prefix, tmp_path)
    result = run([tmp_path / "degree_histogram", f"{rich_graph.source}/edges"]).expect(0)

    edges = [(vertex(edge["from"]), vertex(edge["to"])) for edge in rich_graph.elements["edges"]]
    histogram = Counter(Counter(start for start, _ in edges).values())
    lines = [f"{degree},{vertices}" for degree, vertices in sorted(histogram.items())]
    assert result.stdout.split() == ["degree,vertices", *lines]
    loops = sum(start == end for start, end in edges)
    assert result.stderr == f"{len(edges)} edges, of which {loops} are loops\n"

    assert "error: " in run([tmp_path / "degree_histogram", tmp_path / "none"]).expect(2).stderr


def test_the_manuals_examples(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("".join(examples("reference/library.md", "cmake")))
    (tmp_path / "main.cpp").write_text("\n".join(examples("reference/library.md", "cpp")))
    build(tmp_path, prefix, tmp_path / "build")

    orders = pa.table({"region": ["eu", "us"] * 5000, "amount": range(10_000)})
    pq.write_table(orders, tmp_path / "orders.parquet", row_group_size=1000)
    result = run([tmp_path / "build" / "job"], cwd=tmp_path).expect(0)
    assert result.stdout == f"total {sum(range(0, 10_000, 2))}\n7\n7000\n"
