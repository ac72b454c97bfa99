#!/usr/bin/env python3
"""Builds bench.c against this library and against Open MPI, runs them in turns, and compares."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BANDWIDTH_FROM = 1 << 20

# For each transport, what holds Open MPI to it, and what holds this library to it.
TRANSPORTS: dict[str, tuple[list[str], dict[str, str]]] = {
    "shm": (["--mca", "btl", "self,vader"], {}),
    "tcp": (["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"],
            {"MV2_USE_SHARED_MEM": "0", "MV2_NETWORK": "tcp"}),
}


@dataclass
class Contender:
    name: str
    compiler: str
    launcher: list[str]
    environment: dict[str, str]
    times: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


def contenders(prefix: Path, peer_prefix: Path | None, transport: str) -> list[Contender]:
    """The peer comes first."""
    def peer(program: str) -> str:
        return str(peer_prefix / "bin" / program) if peer_prefix else f"{program}.openmpi"

    peer_flags, settings = TRANSPORTS[transport]
    compiler, launcher = str(prefix / "bin/mpicc"), [str(prefix / "bin/mpiexec")]
    return [
        Contender("Open MPI", peer("mpicc"),
                  [peer("mpiexec"), "--allow-run-as-root", "--bind-to", "core",
                   "--mca", "pml", "ob1", *peer_flags], {"OMPI_CC": "cc"}),
        Contender("mvdiag", compiler, launcher, {**settings, "MV2_TRACE": "0"}),
        Contender("mvdiag traced", compiler, launcher, {**settings, "MV2_TRACE": "1"}),
    ]


def output_of(command: list[str], contender: Contender, folder: str) -> str:
    try:
        return subprocess.run(command, env={**os.environ, **contender.environment}, cwd=folder,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                              check=True, timeout=300).stdout
    except (OSError, subprocess.SubprocessError) as error:
        sys.exit(f"compare.py: {contender.name}: {error}")


def measure(everyone: list[Contender], runs: int, rows: list[str]) -> dict[str, int]:
    """Fills in the contenders' times, and returns each row's message size."""
    sizes = {}
    with tempfile.TemporaryDirectory() as folder:
        for index, contender in enumerate(everyone):
            output_of([contender.compiler, "-O2", f"-I{TOP}", str(TOP / "tests/bench/bench.c"),
                       "-o", f"bench{index}"], contender, folder)
        for run in range(runs):
            for turn in range(len(everyone)):
                index = (run + turn) % len(everyone)
                contender = everyone[index]
                command = [*contender.launcher, "-n", "2", f"./bench{index}", *rows]
                for line in output_of(command, contender, folder).splitlines():
                    row, size, microseconds = line.split()
                    sizes[row] = int(size)
                    contender.times[row].append(float(microseconds))
    return sizes


def cell(contender: Contender, peer: Contender, row: str, size: int) -> str:
    time = statistics.median(contender.times[row])
    text = f"{time:.3g} us" if time < 1000 else f"{time:.0f} us"
    if size >= BANDWIDTH_FROM:
        text += f", {size / time / 1000:.1f} GB/s"
    if contender is not peer:
        ratios = [ours / theirs for ours, theirs in zip(contender.times[row], peer.times[row])]
        text += f" ({statistics.median(ratios):.2f})"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="where mvdiag is installed")
    parser.add_argument("--peer-prefix", type=Path, help="an Open MPI other than Debian's")
    parser.add_argument("--transport", choices=TRANSPORTS, default="shm",
                        help="shared memory (the default), or TCP over loopback")
    parser.add_argument("--runs", type=int, default=11, help="of each library (default 11)")
    parser.add_argument("rows", nargs="*", help="the rows to run (default all)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    everyone = contenders(options.prefix.resolve(),
                          options.peer_prefix.resolve() if options.peer_prefix else None,
                          options.transport)
    sizes = measure(everyone, options.runs, options.rows)
    if unknown := set(options.rows) - set(sizes):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    print(f"Medians of {options.runs} runs. In brackets: the median ratio to the peer's time.\n")
    table = [["", *(contender.name for contender in everyone)]]
    table += [[row, *(cell(contender, everyone[0], row, size) for contender in everyone)]
              for row, size in sizes.items()]
    widths = [max(map(len, column)) for column in zip(*table)]
    for cells in table:
        print("   ".join(text.ljust(width) for text, width in zip(cells, widths)).rstrip())


if __name__ == "__main__":
    main()
