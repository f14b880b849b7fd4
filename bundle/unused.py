"""What conda's Arrow and libcurl are linked to for features that widescan never uses.

The loader wants every symbol at the start, called or not. So the libraries named here give way to
one small library of stand-ins, each of which says its name and aborts.
"""

import re
import subprocess
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path

from bundle import elf

# A library belongs here only if no start-up code, exit handler, input or variable leads into it.
# Those that look unused and are not: ORC and protobuf read Paimon's manifests, glog prints Arrow's
# warnings, libcurl initialises libssh2, and a SOCKS proxy may ask it for Kerberos.
_LIBRARIES = {
    "libarrow": ["libaws-*", "libazure-*", "libgoogle_cloud_*", "libopentelemetry_*"],
    "libcurl": ["libpsl.*"],  # Checks the domains of cookies, and brings ICU.
}

# The ways into those libraries through Arrow's own interface, as parts of mangled names.
_ARROW_FEATURES = re.compile(r"5arrow2fs.*(S3|Azure|Gcs|FromUri)|5arrow9telemetry")

_STAND_INS = r"""
#include <stdio.h>
#include <stdlib.h>

static void missing(const char* name) {
  fprintf(stderr, "widescan: internal error: %s is in a library that this package leaves out\n"
                  "hint: report this, and install widescan from source meanwhile\n", name);
  abort();
}
"""


def needed_by(binary: Path) -> set[str]:
    """The libraries that `binary`, or a renamed copy of it, can do without."""
    patterns = _LIBRARIES.get(re.split("[-.]", binary.name)[0], [])
    return {name for name in elf.needed(binary) if any(fnmatch(name, each) for each in patterns)}


def check_unreachable(binaries: Collection[Path], symbols: Collection[str]) -> None:
    """Raises if any but the libraries listed above would reach one of the absent `symbols`."""
    for binary in binaries:
        if needed_by(binary):
            continue
        for symbol in sorted(elf.imports(binary)):
            if symbol in symbols or _ARROW_FEATURES.search(symbol):
                raise RuntimeError(
                    f"{binary.name} uses {symbol}, whose library bundle/unused.py leaves out"
                )


def build_stand_ins(symbols: Collection[str], library: Path) -> None:
    """Data becomes a function too: only code that goes on to call one of these would read it."""
    functions = (f'void {symbol}(void) {{ missing("{symbol}"); }}\n' for symbol in sorted(symbols))
    command = ["gcc", "-shared", "-fPIC", "-Os", "-o", library, "-x", "c", "-"]
    subprocess.run(command, input=_STAND_INS + "".join(functions), text=True, check=True)


def disable_tracing(library: Path) -> None:
    """Arrow would start OpenTelemetry on seeing this variable, which may be meant for pyarrow."""
    elf.replace_in_strings(library, "ARROW_TRACING_BACKEND", "WIDESCAN_NEVER_TRACES")
