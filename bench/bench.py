"""What a benchmark works with: servers, peers, and a fair way to time commands."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import psutil

from bench.results import Comparison, Sample
from harness.cache import cached, digest
from harness.cassandra import Cassandra
from harness.minio import Minio
from harness.opensearch import OpenSearch
from harness.process import Result, run


@dataclass(frozen=True)
class Trial:
    """What one run of a contender printed, and what it cost."""

    result: Result
    sample: Sample


@dataclass
class Contender:
    """A command to time.

    `prepare` runs before each run, untimed. `answer` says what a run produced, in a form that
    equals the other contenders'. With `times_itself`, the last line of output is JSON with
    `seconds` and `cpu_seconds`: that spares a peer or floor the start of its interpreter.
    """

    name: str
    command: Sequence[object]
    answer: Callable[[Result], object] | None = None
    prepare: Callable[[], object] = lambda: None
    env: Mapping[str, str] = field(default_factory=dict)
    times_itself: bool = False

    def run(self) -> Trial:
        self.prepare()
        busy_before = busy_seconds()
        result = run(self.command, env=self.env, timeout=None).expect(0)
        servers = max(0, busy_seconds() - busy_before - result.cpu_seconds)
        times = reported(result) if self.times_itself else vars(result)
        sample = Sample(times["seconds"], times["cpu_seconds"], servers, result.peak_rss_bytes)
        print(f"  {self.name}: {sample.seconds:.2f} s", file=sys.stderr)
        return Trial(result, sample)


def busy_seconds() -> float:
    machine = psutil.cpu_times()
    return machine.user + machine.nice + machine.system + machine.irq + machine.softirq


def reported(result: Result) -> dict:
    """The JSON on the last line of a command's output."""
    return json.loads(result.stdout.splitlines()[-1])


class Bench:
    """`scratch` is an empty folder that lasts as long as the benchmark."""

    def __init__(
        self,
        scale: float,
        runs: int,
        scratch: Path,
        servers: ExitStack,
        only: str = "",
        warms_up: bool = True,
    ):
        self.scale = scale
        self.runs = runs
        self.scratch = scratch
        self.comparisons: list[Comparison] = []
        self._servers = servers
        self._only = only
        self._warms_up = warms_up

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def chosen[T](self, jobs: Mapping[str, T]) -> list[T]:
        """The jobs whose names `--only` matches."""
        found = [job for name, job in jobs.items() if re.fullmatch(self._only or ".*", name)]
        if not found:
            sys.exit(f"--only matches none of {', '.join(jobs)}")
        return found

    @cached_property
    def cassandra(self) -> Cassandra:
        return self._servers.enter_context(Cassandra.shared().borrowed())

    @cached_property
    def opensearch(self) -> OpenSearch:
        return self._servers.enter_context(OpenSearch.shared().borrowed())

    @cached_property
    def minio(self) -> Minio:
        return self._servers.enter_context(Minio.shared().borrowed())

    def peers(self, *requirements: str) -> Path:
        """The bin folder of a virtual environment that has these PyPI packages and no others."""

        def install(folder: Path) -> None:
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            pip = [folder / "bin" / "pip", "install", "--quiet"]
            subprocess.run([*pip, *requirements], check=True)

        return cached(f"peers/{digest(*sorted(requirements))}", install) / "bin"

    def fastest(self, variants: Sequence[Contender]) -> Contender:
        """Finds a contender's best settings. A first, discarded run keeps the cold from biasing."""
        variants[0].run()
        return min(variants, key=lambda variant: variant.run().sample.seconds)

    def compare(
        self, title: str, contenders: Sequence[Contender], expected: object = None
    ) -> Comparison:
        """Checks each contender's answer, times them in turn, and prints a table.

        Every answer must equal `expected`, or if that is not given, the first answer. The run that
        is checked is the warm-up, or without one the first timed run.
        """
        print(f"\n{title}", file=sys.stderr)
        samples: dict[str, list[Sample]] = {}
        for contender in contenders:
            trial = contender.run()
            samples[contender.name] = [] if self._warms_up else [trial.sample]
            if contender.answer:
                answer = contender.answer(trial.result)
                expected = answer if expected is None else expected
                if answer != expected:
                    sys.exit(f"{contender.name} gave {answer!r:.500}, not {expected!r:.500}")

        for _ in range(self.runs if self._warms_up else self.runs - 1):
            for contender in contenders:
                samples[contender.name].append(contender.run().sample)

        comparison = Comparison(title, samples)
        self.comparisons.append(comparison)
        print(comparison.table(), flush=True)
        return comparison
