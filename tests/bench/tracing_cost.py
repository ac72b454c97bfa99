#!/usr/bin/env python3
"""Measures what tracing costs: in each row of bench.c, in instructions, and to ScaLAPACK's LU."""

from __future__ import annotations

import argparse
import os
import re
import signal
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
TURNS, TURN_SECONDS = 60, 0.015
MESSAGES = 20000
# The memory of Debian's tester is fixed, and at two ranks holds no larger matrix.
LU_ORDER, LU_REPEATS = 850, 20


class Job:
    """Is frozen from its first line of output on, but for the recorder and the watcher."""

    def __init__(self, library: Library, command: list[str], folder: Path) -> None:
        mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env={**os.environ, **library.environment, "BENCH_CUED": mark, "BENCH_SECONDS": "0",
                 "BENCH_WARMING": "0.6", "MPIEXEC_TIMEOUT": "600"})
        self.is_traced = library.environment["MV2_TRACE"] != "0"
        self.read()
        self.pids: list[int] = []
        self.helpers: dict[Path, float] = {}
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if mark.encode() not in path.read_bytes():
                    continue
                if path.with_name("comm").read_text().startswith("mvdiag"):
                    self.helpers[path.with_name("schedstat")] = 0
                else:
                    self.pids.append(int(path.parent.name))
        self.tell_all(signal.SIGSTOP)

    def tell_all(self, number: int) -> None:
        for pid in self.pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def seconds_of_helpers(self) -> float:
        for path in self.helpers:
            with suppress(OSError):
                self.helpers[path] = int(path.read_text().split()[0]) / 1e9
        return sum(self.helpers.values())

    def read(self) -> bytes:
        assert self.process.stdout
        return self.process.stdout.readline()

    def work(self) -> float | None:
        """Gives the time that a turn took, or nothing once there is no more to do."""
        raise NotImplementedError

    def check(self, output: str) -> None:
        if self.process.returncode != 0:
            sys.exit(f"the benchmark failed:\n{output}")

    def end(self) -> None:
        self.tell_all(signal.SIGCONT)
        self.check(self.process.communicate()[0].decode())


class RowJob(Job):
    """bench.c runs one batch for each cue."""

    turns = 0

    def work(self) -> float | None:
        assert self.process.stdin
        self.turns += 1
        if self.turns > TURNS:
            return None
        self.process.stdin.write(b"\n")
        return float(self.read())


class LuJob(Job):
    def work(self) -> float | None:
        if self.process.poll() is not None:
            self.pids = []
            return None
        began = time.monotonic()
        time.sleep(TURN_SECONDS)
        return time.monotonic() - began

    def check(self, output: str) -> None:
        super().check(output)
        if not re.search(r"^WALL.* PASSED$", output, re.M):
            sys.exit(output)


def traced_over_untraced(pair: list[Library], kind: type[Job], arguments: list[str],
                         folder: Path) -> float:
    """The machine's speed changes within seconds, so the two jobs take turns of some 15 ms.

    The recorder and the watcher then disturb both alike. So their share of a core is added, as if
    the job stood still whenever they run.
    """
    with ExitStack() as stack:
        jobs = []
        for library in pair:
            jobs.append(kind(library, library.command(2, *arguments), folder))
            stack.callback(jobs[-1].end)
        (traced,) = (job for job in jobs if job.is_traced)
        totals = {False: 0.0, True: 0.0}
        began, helped = time.monotonic(), traced.seconds_of_helpers()
        while jobs:
            for job in list(jobs):
                job.tell_all(signal.SIGCONT)
                taken = job.work()
                job.tell_all(signal.SIGSTOP)
                if taken is None:
                    jobs.remove(job)
                else:
                    totals[job.is_traced] += taken
            share = (traced.seconds_of_helpers() - helped) / (time.monotonic() - began)
    return totals[True] / totals[False] * (1 + share)


def in_turn(pair: list[Library], run: int) -> list[Library]:
    return pair[::-1] if run % 2 else pair


def measure_rows(pair: list[Library], rows: list[str], runs: int, folder: Path) -> None:
    program = pair[0].build(SOURCE, folder)
    samples: list[list[float]] = [[] for _ in rows]
    for run in range(runs):
        for row, sample in zip(rows, samples):
            sample.append(traced_over_untraced(in_turn(pair, run), RowJob, [program, row], folder))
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


def measure_lu(pair: list[Library], options: argparse.Namespace, folder: Path) -> None:
    xdlu = options.xdlu or next(Path("/usr/lib").glob("*/scalapack/mpich-tests/xdlu"))
    repeats = min(LU_REPEATS, 1 + LU_REPEATS * LU_ORDER**3 // options.order**3)
    # The matrices, then one block size, right-hand side and its block, and a grid of 1 by 2.
    orders = " ".join([str(options.order)] * repeats)
    lines = ["'LU'", "'MPI'", "'LU.out'", 6, repeats, orders, orders, 1, 64, 1, 1, 1, 1, 1, 1, 2,
             1.0, "F"]
    (folder / "LU.dat").write_text("".join(f"{line}\n" for line in lines))
    settings = {"OPENBLAS_NUM_THREADS": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y",
                "LD_LIBRARY_PATH": str(options.prefix.resolve() / "lib")}
    pair = [replace(each, environment={**each.environment, **settings}) for each in pair]
    sample = [traced_over_untraced(in_turn(pair, run), LuJob, [str(xdlu.resolve())], folder)
              for run in range(options.runs)]
    print(f"xdlu of order {options.order}, traced / untraced: {estimate([sample])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    libraries.add_options(parser)
    parser.add_argument("--runs", type=int, default=9, help="pairs of jobs (default 9)")
    parser.add_argument("--row", choices=ROWS, action="append", help="may be repeated")
    parser.add_argument("--part", choices=PARTS, action="append", help="may be repeated")
    parser.add_argument("--xdlu", type=Path, help="the LU tester, built with a larger TOTMEM")
    parser.add_argument("--order", type=int, default=LU_ORDER,
                        help="of the matrix for LU (default %(default)s)")
    options = parser.parse_args()
    if options.runs < 1 or options.order < 1:
        parser.error("--runs and --order must be at least 1")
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
            measure_lu(pair, options, folder)


if __name__ == "__main__":
    main()
