"""Reads and edits 64-bit little-endian ELF files."""

import os
import re
import struct
import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness.cache import conda_environment

_SECTION = struct.Struct("<4xI16xQQ")  # Its type, offset and size.
_DYNAMIC_SYMBOLS = 11
_SYMBOL_BYTES = 24
_INFO_OFFSET = 4
_WEAK, _UNIQUE = 2, 10


def files_under(folder: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(filter(is_elf, files))


def patchelf(file: Path, *options: str) -> None:
    _run(conda_environment("packaging") / "bin" / "patchelf", *options, file)


def needed(file: Path) -> list[str]:
    return _dynamic_entries(file, "NEEDED")


def search_path(file: Path) -> list[str]:
    """The entries of RPATH or RUNPATH. An empty one stands for the current folder."""
    paths = _dynamic_entries(file, "RPATH|RUNPATH")
    return [folder for path in paths for folder in path.split(":")]


def _dynamic_entries(file: Path, tags: str) -> list[str]:
    listing = _run("readelf", "--dynamic", file)
    return re.findall(rf"\((?:{tags})\).*?\[(.*)\]$", listing, re.MULTILINE)


def imports(*files: Path) -> set[str]:
    return _dynamic_symbols("--undefined-only", files)


def exports(*files: Path) -> set[str]:
    return _dynamic_symbols("--defined-only", files)


def _dynamic_symbols(which: str, files: Iterable[Path]) -> set[str]:
    options = ["--dynamic", "--just-symbols", "--without-symbol-versions", "--no-sort", which]
    return set(_run("nm", *options, *files).split())


def strip(file: Path) -> None:
    _run("strip", "--strip-unneeded", file)


def oldest_glibc(files: Iterable[Path]) -> tuple[int, int]:
    """The oldest that has every symbol that the files ask for."""
    listing = _run("readelf", "--version-info", *files)
    versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", listing)
    return max((int(major), int(minor)) for major, minor in versions)


def weaken_unique_symbols(file: Path) -> None:
    """The loader shares a GNU_UNIQUE symbol across a whole process, whatever its library's name.

    Our libstdc++ and Arrow would then use the static variables of another copy, such as pyarrow's.
    """
    image = bytearray(file.read_bytes())
    (table,) = struct.unpack_from("<Q", image, 0x28)
    entry_bytes, count = struct.unpack_from("<HH", image, 0x3A)
    for index in range(count):
        kind, offset, size = _SECTION.unpack_from(image, table + index * entry_bytes)
        if kind != _DYNAMIC_SYMBOLS:
            continue
        for info in range(offset + _INFO_OFFSET, offset + size, _SYMBOL_BYTES):
            if image[info] >> 4 == _UNIQUE:
                image[info] = _WEAK << 4 | image[info] & 0xF
    file.write_bytes(image)


def replace_in_strings(file: Path, old: str, new: str) -> None:
    """Pads each C string that gets shorter, so that nothing in the file moves."""
    before, after = old.encode(), new.encode()
    if len(after) > len(before):
        raise ValueError(f"{new} does not fit in the place of {old}")
    file.write_bytes(
        re.sub(
            re.escape(before) + rb"[^\0]*",
            lambda string: string[0].replace(before, after).ljust(len(string[0]), b"\0"),
            file.read_bytes(),
        )
    )


def _run(*command: str | Path) -> str:
    """In English, since readelf's output is parsed."""
    return subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"})
