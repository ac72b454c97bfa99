#!/usr/bin/env python3
"""Measures large jobs on one host, each beside its baseline, and checks their diagnoses."""

from __future__ import annotations

import argparse
import json
import os
import pty
import resource
import select
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

import libraries
from libraries import TOP, Library

JOBS = "tests/bench/scale.c"
EXCHANGE = "examples/lost_message.c"
PATIENCE = 600


def require(holds: bool, complaint: object) -> None:
    if not holds:
        sys.exit(f"scale.py: wrong: {complaint}")


def processor_time(pids: list[int]) -> float:
    return sum(int(task.read_text().split()[0]) for pid in pids
               for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


@dataclass
class Analysis:
    report: dict[str, Any]
    seconds: float
    mebibytes: float

    def errors(self) -> list[tuple[str, list[int], list[int]]]:
        return [(each["kind"], each["ranks"], each["waiting"]) for each in self.report["findings"]
                if each["severity"] == "error"]


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path):
        self.options = options
        self.folder = folder
        self.untraced, self.traced = libraries.ours(options.prefix)
        self.mvdiag = str(options.prefix.resolve() / "bin/mvdiag")

    def seconds(self, library: Library, command: list[str]) -> float:
        began = time.monotonic()
        library.output_of(command, self.folder)
        return time.monotonic() - began

    def analyze(self) -> Analysis:
        began = time.monotonic()
        with subprocess.Popen([self.mvdiag, "analyze", "--json"], cwd=self.folder,
                              stdout=subprocess.PIPE) as tool:
            assert tool.stdout
            text = tool.stdout.read()
            usage = os.wait4(tool.pid, 0)[2]
        return Analysis(json.loads(text), time.monotonic() - began, usage.ru_maxrss / 1024)

    @contextmanager
    def running(self, ranks: int, *words: str, **settings: str) -> Iterator[subprocess.Popen[str]]:
        environment = {**os.environ, **self.traced.environment, **settings,
                       "MPIEXEC_TIMEOUT": str(PATIENCE), "SCALE_BENCH": str(self.folder)}
        with subprocess.Popen(self.traced.command(ranks, *words), cwd=self.folder, env=environment,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
            try:
                yield job
            finally:
                job.terminate()
                job.communicate()
                while self.processes():
                    time.sleep(0.2)

    def processes(self) -> list[int]:
        """Those of the running job: launcher, watcher, ranks and recorder."""
        def is_of_job(process: Path) -> bool:
            try:
                return f"SCALE_BENCH={self.folder}".encode() in (process / "environ").read_bytes()
            except OSError:
                return False
        return [int(each.name) for each in Path("/proc").glob("[0-9]*") if is_of_job(each)]

    def await_diagnosis(self, job: subprocess.Popen[str]) -> None:
        assert job.stderr
        require(any(line.startswith("error: ") for line in job.stderr), "no diagnosis came")

    def logs(self) -> dict[str, os.stat_result]:
        found = {}
        for file in self.folder.glob("mvtrace/*/[!.]*.db"):
            try:
                found[file.name] = file.stat()
            except FileNotFoundError:
                pass
        return found

    def forget_logs(self) -> None:
        """Otherwise a small job would be read from memory, and a large one from the disk."""
        os.sync()
        for file in self.folder.glob("mvtrace/*/*.db"):
            with file.open("rb") as log:
                os.posix_fadvise(log.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def start(self) -> None:
        """Starting, passing a barrier and ending."""
        ranks = self.options.ranks
        for library in self.untraced, self.traced:
            program = library.build(JOBS, self.folder)
            for count in ranks * 200 // 2048, ranks * 2000 // 2048, ranks:
                seconds = statistics.median(
                    self.seconds(library, library.command(count, program, "start"))
                    for _ in range(3))
                memory = library.output_of(library.command(count, program, "memory"), self.folder)
                print(f"{library.name}, {count} ranks: {seconds:.2f} s, "
                      f"{seconds / count * 1000:.2f} ms and {int(memory)} KiB a rank")
        for library in self.untraced, self.traced, *libraries.peers(self.options.peer):
            command = library.command(64, library.build(JOBS, self.folder), "start")
            seconds = statistics.median(self.seconds(library, command) for _ in range(3))
            print(f"{library.name}, 64 ranks: {seconds:.3f} s")

    def exchange(self) -> None:
        """Every rank with every other, in rank order."""
        self.traced.output_of(["cc", "-O2", f"-I{TOP}", str(TOP / "tests/bench/bare_exchange.c"),
                               "-o", "bare"], self.folder)
        bare = self.seconds(self.traced, ["./bare", str(self.options.ranks)])
        traced = self.seconds(self.traced, self.traced.command(
            self.options.ranks, self.traced.build(EXCHANGE, self.folder)))
        print(f"bare processes {bare:.1f} s, traced {traced:.1f} s: {traced / bare:.2f} times")

    def top(self) -> tuple[float, float]:
        """The seconds until it shows the verdict, and until it answers a key."""
        ours, theirs = pty.openpty()

        def until(text: bytes) -> float:
            began, seen = time.monotonic(), b""
            while text not in seen:
                require(bool(select.select([ours], [], [], 60)[0]), seen)
                seen += os.read(ours, 1 << 16)
            return time.monotonic() - began

        with subprocess.Popen([self.mvdiag, "top"], cwd=self.folder, stdin=theirs, stdout=theirs,
                              env={**os.environ, "TERM": "xterm", "LINES": "24", "COLUMNS": "80"}
                              ) as tool:
            try:
                opening = until(b"lost-message")
                os.write(ours, b"2")
                return opening, until(b"What to do")
            finally:
                tool.terminate()

    def hang(self) -> None:
        """The same exchange, with rank 12's messages to the upper ranks dropped."""
        ranks = self.options.ranks
        first = ranks * 996 // 2048
        with self.running(ranks, self.traced.build(EXCHANGE, self.folder),
                          MV2_FAULT=f"drop:from=12,to={first}-{ranks - 1},tag=77") as job:
            self.await_diagnosis(job)
            before, quiet = self.logs(), 0
            while quiet < 10:
                time.sleep(1)
                earlier, before = before, self.logs()
                quiet = quiet + 1 if all(earlier.get(name) == each for name, each in before.items()
                                         if name.startswith("rank-")) else 0
            pids, seconds = self.processes(), 30
            used = -processor_time(pids)
            time.sleep(seconds)
            used += processor_time(pids)
            written = [name for name, each in self.logs().items()
                       if name not in before or each.st_mtime != before[name].st_mtime]
            print(f"hanging: {len(pids)} processes use {100 * used / seconds:.1f}% of a core, "
                  f"and write {', '.join(written[:5])}")

            analysis = self.analyze()
            (found,) = analysis.errors()
            require(found[:2] == ("lost-message", [12, *range(first, ranks)]) and
                    set(found[2]) >= set(range(13, first)), found)
            text = subprocess.run([self.mvdiag, "analyze"], cwd=self.folder, text=True,
                                  stdout=subprocess.PIPE).stdout
            print(f"{text}analyze: {analysis.seconds:.2f} s, {analysis.mebibytes:.0f} MiB")
            print("top: opens in {:.2f} s, answers a key in {:.3f} s".format(*self.top()))

    def cap(self) -> None:
        """A minute at full message rate, with the logs capped at 1 MiB, and then a deadlock."""
        with self.running(2, self.traced.build(JOBS, self.folder), "flood", "60",
                          MV2_TRACE_MAX_SIZE="1M") as job:
            assert job.stdout
            largest = 0
            while not select.select([job.stdout], [], [], 0.05)[0]:
                largest = max(largest, sum(each.st_size for name, each in self.logs().items()
                                           if name.startswith("rank-0")))
            messages = int(job.stdout.readline())
            self.await_diagnosis(job)
            require(self.analyze().errors() == [("deadlock", [0, 1], [])], "the diagnosis")
            counted = self.traced.output_of([self.mvdiag, "sql", "SELECT min(sent) FROM ledger"],
                                            self.folder).split()[-1]
            print(f"{messages:,} messages each way, {int(counted):,} in the ledger with the "
                  f"barrier's; rank 0's files never passed {largest / 1024:.0f} KiB")

    def synthetic(self) -> None:
        """Logs of jobs that never ran, with halo traffic and a planted deadlock."""
        for width, height in (100, 100), (400, 250):
            self.traced.output_of([str(self.options.writer.resolve()), "mvtrace", str(width),
                                   str(height)], self.folder)
            self.forget_logs()
            analysis = self.analyze()
            first = height // 2 * width + width // 2
            ((kind, ranks, waiting),) = analysis.errors()
            require((kind, ranks, len(waiting)) ==
                    ("deadlock", [first, first + 1], width * height - 2), (kind, ranks))
            print(f"{width * height:,} synthetic ranks: {analysis.seconds:.2f} s, "
                  f"{analysis.mebibytes:.0f} MiB")


def main() -> None:
    parts = ["start", "exchange", "hang", "cap", "synthetic"]
    parser = argparse.ArgumentParser(description=__doc__)
    libraries.add_options(parser)
    parser.add_argument("--writer", type=Path, required=True, help="the program of synthetic.c")
    parser.add_argument("--ranks", type=int, default=2048, help="of the large jobs (default 2048)")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default all)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if options.ranks < 64:
        parser.error("--ranks must be at least 64")
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard_limit))
    for part in options.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            measure = getattr(Bench(options, Path(folder)), part)
            print(f"\n{measure.__doc__}", flush=True)
            measure()


if __name__ == "__main__":
    main()
