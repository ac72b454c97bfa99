#!/usr/bin/env python3
"""Measures what tracing costs: in each row of bench.c, in instructions, and to ScaLAPACK's LU."""

from __future__ import annotations

import argparse
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import libraries
from compare import ONLY_ON_REQUEST, ROWS, SOURCE
from figures import estimate, print_table
from libraries import Library

PARTS = ("rows", "instructions", "lu")
TURNS = 60
MESSAGES = 20000
# The tester's memory is fixed, and at two ranks holds no larger matrix.
LU_ORDER, LU_REPEATS = 900, 20


class CuedJob:
    """Runs one batch at a time. In between it is frozen, but for the recorder and the watcher."""

    def __init__(self, library: Library, command: list[str], folder: Path) -> None:
        mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env={**os.environ, **library.environment, "BENCH_CUED": mark, "BENCH_SECONDS": "0",
                 "BENCH_WARMING": "0.6", "MPIEXEC_TIMEOUT": "300"})
        self.read()
        self.pids: list[int] = []
        self.helpers: list[Path] = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if mark.encode() not in path.read_bytes():
                    continue
                if path.with_name("comm").read_text().startswith("mvdiag"):
                    self.helpers.append(path.parent)
                else:
                    self.pids.append(int(path.parent.name))
        self.tell_all(signal.SIGSTOP)

    def tell_all(self, number: int) -> None:
        for pid in self.pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def seconds_of_helpers(self) -> float:
        return sum(int((each / "schedstat").read_text().split()[0]) for each in self.helpers) / 1e9

    def read(self) -> float:
        assert self.process.stdout
        return float(self.process.stdout.readline())

    def turn(self) -> float:
        assert self.process.stdin
        self.tell_all(signal.SIGCONT)
        self.process.stdin.write(b"\n")
        microseconds = self.read()
        self.tell_all(signal.SIGSTOP)
        return microseconds

    def end(self) -> None:
        self.tell_all(signal.SIGCONT)
        self.process.communicate()
        if self.process.returncode != 0:
            sys.exit("the benchmark failed")


def traced_over_untraced(pair: list[Library], program: str, row: str, folder: Path) -> float:
    """The cores' distance changes within seconds, so the two jobs take turns of some 15 ms.

    The recorder and the watcher then disturb both alike. So their share of a core is added, as if
    the job stood still whenever they run.
    """
    with ExitStack() as stack:
        jobs = {}
        for library in pair:
            job = CuedJob(library, library.command(2, program, row), folder)
            stack.callback(job.end)
            jobs[library.environment["MV2_TRACE"] != "0"] = job
        totals = {False: 0.0, True: 0.0}
        began, helped = time.monotonic(), jobs[True].seconds_of_helpers()
        for _ in range(TURNS):
            for is_traced, job in jobs.items():
                totals[is_traced] += job.turn()
        share = (jobs[True].seconds_of_helpers() - helped) / (time.monotonic() - began)
    return totals[True] / totals[False] * (1 + share)


def in_turn(pair: list[Library], run: int) -> list[Library]:
    return pair[::-1] if run % 2 else pair


def measure_rows(pair: list[Library], rows: list[str], runs: int, folder: Path) -> None:
    program = pair[0].build(SOURCE, folder)
    samples: list[list[float]] = [[] for _ in rows]
    for run in range(runs):
        for row, sample in zip(rows, samples):
            sample.append(traced_over_untraced(in_turn(pair, run), program, row, folder))
    print_table([["", "traced / untraced"],
                 *([row, estimate([sample])] for row, sample in zip(rows, samples)),
                 ["geometric mean", estimate(samples)]])


def instructions_of(library: Library, folder: Path) -> list[str]:
    """In MPI_Send and in MPI_Recv, for each message."""
    program = library.build("tests/bench/lockstep.c", folder)
    library.output_of(library.command(
        2, "valgrind", "-q", "--tool=callgrind", "--toggle-collect=*MPI_Send",
        "--toggle-collect=*MPI_Recv", "--callgrind-out-file=count.%p", program, str(MESSAGES)),
        folder)
    counts = {}
    for path in folder.glob("count.*"):
        text = path.read_text()
        path.unlink()
        if total := int(re.findall(r"^summary: (\d+)", text, re.M)[0]):
            counts[bool(re.search(r"MPI_Recv$", text, re.M))] = f"{total / MESSAGES:.0f}"
    return [counts[False], counts[True]]


def seconds_of_lu(library: Library, prefix: Path, folder: Path) -> float:
    (xdlu,) = Path("/usr/lib").glob("*/scalapack/mpich-tests/xdlu")
    # The matrices, then one block size, right-hand side and its block, and a grid of 1 by 2.
    orders = " ".join([str(LU_ORDER)] * LU_REPEATS)
    lines = ["'LU'", "'MPI'", "'LU.out'", 6, LU_REPEATS, orders, orders, 1, 64, 1, 1, 1, 1, 1, 1, 2,
             1.0, "F"]
    (folder / "LU.dat").write_text("".join(f"{line}\n" for line in lines))
    library = replace(library, environment={**library.environment, "OPENBLAS_NUM_THREADS": "1",
                                            "LD_LIBRARY_PATH": str(prefix.resolve() / "lib")})
    output = library.output_of(library.command(2, str(xdlu)), folder)
    rates = re.findall(r"^WALL.* ([\d.]+) +PASSED$", output, re.M)
    if len(rates) != LU_REPEATS:
        sys.exit(output)
    return statistics.fmean(1 / float(rate) for rate in rates)


def measure_lu(pair: list[Library], prefix: Path, runs: int, folder: Path) -> None:
    sample = []
    for run in range(runs):
        seconds = {each: seconds_of_lu(each, prefix, folder) for each in in_turn(pair, run)}
        sample.append(seconds[pair[1]] / seconds[pair[0]])
    print(f"xdlu, traced / untraced, from {runs} pairs: {estimate([sample])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    libraries.add_options(parser)
    parser.add_argument("--runs", type=int, default=9, help="pairs of jobs for a row (default 9)")
    parser.add_argument("--row", choices=ROWS, action="append", help="may be repeated")
    parser.add_argument("--part", choices=PARTS, action="append", help="may be repeated")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    parts = options.part or PARTS
    pair = list(libraries.ours(options.prefix))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "rows" in parts:
            rows = options.row or [row for row in ROWS if row not in ONLY_ON_REQUEST]
            measure_rows(pair, rows, options.runs, folder)
        if "instructions" in parts:
            print_table([["Instructions, 8 B", "MPI_Send", "MPI_Recv"],
                         *([library.name, *instructions_of(library, folder)]
                           for library in [*libraries.peers(options.peer), *pair])])
        if "lu" in parts:
            measure_lu(pair, options.prefix, 5 * options.runs, folder)


if __name__ == "__main__":
    main()
