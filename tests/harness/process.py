"""Runs a command and measures it."""

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil
import pyarrow as pa

from harness.server import wait_until


def json_lines(text: str, kind: str | None = None) -> list[dict[str, Any]]:
    events = [json.loads(line) for line in text.split("\n")[:-1]]
    return [event for event in events if kind in (None, event["type"])]


@dataclass
class Result:
    status: int  # Negative for a process that a signal killed.
    stdout_bytes: bytes
    stderr: str
    seconds: float
    cpu_seconds: float
    peak_rss_bytes: int

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode()

    def events(self, kind: str | None = None) -> list[dict[str, Any]]:
        """The --json lines, or those of one type. Any other text on stderr is an error."""
        return json_lines(self.stderr, kind)

    @property
    def summary(self) -> dict[str, Any]:
        last = self.events()[-1]
        assert last["type"] == "summary", self.stderr
        return last

    def expect(self, status: int) -> Self:
        assert self.status == status, f"exit status {self.status}, not {status}:\n{self.stderr}"
        return self

    def __repr__(self) -> str:
        return f"Result(status={self.status}, stderr={self.stderr[-2000:]!r})"


class Process:
    """A running command. `stdout` and `stderr` take a descriptor to use in place of capturing.

    It runs under GNU time, because Linux starts a child's peak RSS at its parent's: measured
    from here, every command would seem at least as large as this Python process.
    """

    def __init__(
        self,
        command: Sequence[object],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        stdout: int | None = None,
        stderr: int | None = None,
    ):
        self._temporary = tempfile.TemporaryDirectory(prefix="widescan-process-")
        self._stdout, self._stderr, self._usage = (
            Path(self._temporary.name, name) for name in ("stdout", "stderr", "usage")
        )
        with self._stdout.open("wb") as out, self._stderr.open("wb") as err:
            self._started = time.perf_counter()
            self._time = subprocess.Popen(
                ["time", "--format=%M %U %S", f"--output={self._usage}", *map(str, command)],
                env=os.environ | dict(env or {}),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=out if stdout is None else stdout,
                stderr=err if stderr is None else stderr,
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self._time.poll() is None

    @property
    def stderr(self) -> str:
        """What the command has written so far."""
        return self._stderr.read_bytes().decode(errors="replace")

    @property
    def cpu_seconds(self) -> float:
        """What the running command has used so far."""
        times = self._command().cpu_times()
        return times.user + times.system

    def send_signal(self, number: int) -> None:
        self._command().send_signal(number)

    def _command(self) -> psutil.Process:
        parent = psutil.Process(self._time.pid)
        wait_until(parent.children, "the command to be running", seconds=5)
        return parent.children()[0]

    def wait(self, timeout: float | None = 240) -> Result:
        # Popen.wait(timeout) polls, which would round every measured time up.
        waiter = threading.Thread(target=self._time.wait, daemon=True)
        waiter.start()
        waiter.join(timeout)
        if waiter.is_alive():
            raise TimeoutError(f"still running after {timeout} s:\n{self.stderr[-4000:]}")
        seconds = time.perf_counter() - self._started
        status = self._time.returncode
        *remarks, usage = self._usage.read_text().splitlines()
        if remarks and "signal" in remarks[0]:
            status = 128 - status
        peak_kib, user, system = usage.split()
        return Result(
            status=status,
            stdout_bytes=self._stdout.read_bytes(),
            stderr=self.stderr,
            seconds=seconds,
            cpu_seconds=float(user) + float(system),
            peak_rss_bytes=int(peak_kib) * 1024,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.running:
            os.killpg(self._time.pid, signal.SIGKILL)
            self._time.wait()
        self._temporary.cleanup()


def run(command: Sequence[object], *, timeout: float | None = 240, **options: Any) -> Result:
    with Process(command, **options) as process:
        return process.wait(timeout)


class Widescan:
    """The binary on PATH. Keyword arguments are those of `run` and `Process`."""

    def __call__(self, *args: object, **options: Any) -> Result:
        return run(["widescan", *args], **options)

    def start(self, *args: object, **options: Any) -> Process:
        return Process(["widescan", *args], **options)

    def read_table(self, source: object, *flags: object, **options: Any) -> pa.Table:
        """The rows that `export` gives, as a validated Arrow table."""
        result = self("export", source, "--format", "arrow", *flags, **options).expect(0)
        table = pa.ipc.open_stream(result.stdout_bytes).read_all()
        table.validate(full=True)
        return table

    def rss_limit_bytes(self, memory_bytes: int) -> int:
        """The peak RSS that widescan promises to stay within under `--memory`."""
        return self("--version").expect(0).peak_rss_bytes + memory_bytes + 32 * 2**20
