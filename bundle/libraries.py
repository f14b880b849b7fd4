"""Makes an installed tree independent of the conda environment that built it."""

import json
import os
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bundle import elf, unused

PREFIX = Path(os.environ["CONDA_PREFIX"])

# glibc unwinds a thread's stack with the host's libgcc_s, and a second copy would abort it.
_ALWAYS_FROM_HOST = {"libgcc_s.so.1"}

_STAND_INS = "libunused.so"


def bundle(tree: Path, into: Path, licenses: Path) -> None:
    """Copies the libraries that the tree's binaries use to `into`, which they already search."""
    ours = elf.files_under(tree)
    libraries = _closure(ours)
    absent = _absent_symbols(libraries)
    unused.check_unreachable([*ours, *libraries], absent)

    names = {_STAND_INS, *(library.name for library in libraries)}
    for binary in ours:
        search = [folder for folder in elf.search_path(binary) if folder.startswith("$ORIGIN/")]
        _detach(binary, names, search or ["$ORIGIN"])
    for name in names:
        copy = into / _private_name(name)
        if name == _STAND_INS:
            unused.build_stand_ins(absent, copy)
        else:
            shutil.copy(PREFIX / "lib" / name, copy)
        _detach(copy, names, ["$ORIGIN"], "--set-soname", copy.name)
    _copy_licenses(names, licenses)


def _closure(binaries: list[Path]) -> set[Path]:
    """The environment's libraries that the binaries load, directly or not, and use."""
    found: set[Path] = set()
    waiting = list(binaries)
    while waiting:
        binary = waiting.pop()
        for name in set(elf.needed(binary)) - unused.needed_by(binary) - _ALWAYS_FROM_HOST:
            library = PREFIX / "lib" / name
            if library.exists() and library not in found:
                found.add(library)
                waiting.append(library)
    return found


def _absent_symbols(libraries: Collection[Path]) -> set[str]:
    """What the libraries ask for, and only an unused one supplies."""
    left_out = {PREFIX / "lib" / name for each in libraries for name in unused.needed_by(each)}
    return (elf.imports(*libraries) & elf.exports(*left_out)) - elf.exports(*libraries)


def _private_name(name: str) -> str:
    """The loader takes any library of the same name that the process has already loaded."""
    return name.replace(".so", "-widescan.so", 1)


def _detach(file: Path, bundled: Collection[str], search: list[str], *edits: str) -> None:
    """`edits` are further options for patchelf, each run of which makes a file larger."""
    elf.strip(file)
    elf.weaken_unique_symbols(file)
    options = [*edits, "--force-rpath", "--set-rpath", ":".join(search)]
    for name in elf.needed(file):
        if name in bundled:
            options += ["--replace-needed", name, _private_name(name)]
    if left_out := unused.needed_by(file):
        unused.disable_tracing(file)
        options += ["--add-needed", _private_name(_STAND_INS)]
        for name in left_out:
            options += ["--remove-needed", name]
    elf.patchelf(file, *options)
    # Libraries look under their prefix for settings, plugins and time zones. On another machine,
    # anyone might own that path. /usr is root's, and has the host's time zones.
    elf.replace_in_strings(file, str(PREFIX), "/usr")


def _copy_licenses(names: Collection[str], folder: Path) -> None:
    """A list of the packages that the libraries came from, and their licences."""
    paths = {f"lib/{name}" for name in names}
    lines = []
    folder.mkdir(parents=True)
    for record in sorted((PREFIX / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if paths.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
        shutil.copytree(_license_texts(package), folder / package["name"])
    (folder / "PACKAGES").write_text("".join(lines))


def _license_texts(package: dict[str, Any]) -> Path:
    """A few packages install them. The rest leave them in conda's cache of packages."""
    for file in package["files"]:
        if file.startswith("share/licenses/"):
            return (PREFIX / file).parent
    texts = Path(package["extracted_package_dir"], "info", "licenses")
    if not texts.is_dir():
        raise RuntimeError(f"{texts} is gone: delete {PREFIX}, and ./dev will fetch it again")
    return texts
