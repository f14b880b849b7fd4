"""`./dev bench [NAME...]`."""

import argparse
import importlib
import json
import os
import pkgutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil

from bench import benchmarks, chart
from bench.bench import Bench
from bundle.artifacts import build_program
from harness.cache import ROOT


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(names)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the data")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each contender")
    parser.add_argument(
        "--no-warm-up",
        dest="warms_up",
        action="store_false",
        help="time the first run too, which suits jobs that take minutes",
    )
    parser.add_argument(
        "--output", type=Path, default=ROOT / "build" / "bench", help="the folder for NAME.json"
    )
    parser.add_argument(
        "--only",
        default="",
        metavar="PATTERN",
        help="a regular expression for the whole names of the jobs to run, where there are several",
    )
    parser.add_argument(
        "--program", type=Path, metavar="PATH", help="a widescan to time in place of the tarball's"
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(names):
        parser.error(f"no benchmark is called {unknown.pop()}; there are {', '.join(names)}")
    if args.runs < 1 or args.scale <= 0:
        parser.error("--runs and --scale must be above 0")
    if args.program and not (args.program.is_file() and args.program.name == "widescan"):
        parser.error("--program must be a file called widescan")

    # By default, benchmarks time the program that users install.
    program = args.program.absolute() if args.program else build_program()
    os.environ["PATH"] = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    args.output.mkdir(parents=True, exist_ok=True)
    machine = {"cores": len(os.sched_getaffinity(0)), "memory_bytes": psutil.virtual_memory().total}
    with ExitStack() as servers:
        for name in args.names or names:
            with tempfile.TemporaryDirectory(prefix="widescan-bench-") as scratch:
                bench = Bench(
                    args.scale, args.runs, Path(scratch), servers, args.only, args.warms_up
                )
                importlib.import_module(f"{benchmarks.__name__}.{name}").run(bench)
            record = {"benchmark": name, "scale": args.scale, "machine": machine}
            record["comparisons"] = [each.as_json() for each in bench.comparisons]
            file = args.output / f"{name}.json"
            file.write_text(json.dumps(record, indent=2) + "\n")
            print(f"\nWrote {file}")

    headlines = (args.output / f"{name}.json" for name in chart.HEADLINES)
    chart.draw([file for file in headlines if file.exists()], args.output / "chart.svg")


main()
