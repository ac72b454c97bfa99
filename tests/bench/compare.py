#!/usr/bin/env python3
"""Builds bench.c against this library and its peers, runs them in turns, and compares."""

from __future__ import annotations

import argparse
import re
import statistics
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import libraries
from figures import estimate, print_table, ratios
from libraries import TOP, Library

SOURCE = "tests/bench/bench.c"
ROWS = re.findall(r'^    \{"([\w-]+)"', (TOP / SOURCE).read_text(), re.M)
ONLY_ON_REQUEST = {"alltoall-8B"}

# A library's microseconds, by row and then by run.
Times = dict[str, list[float]]


def measure(everyone: list[Library], ranks: int, runs: int, rows: list[str]) -> list[Times]:
    """The cores' distance from each other changes within seconds, so each row is a turn."""
    times: list[Times] = [defaultdict(list) for _ in everyone]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        programs = [library.build(SOURCE, folder) for library in everyone]
        for run in range(runs):
            for row in rows:
                for turn in range(len(everyone)):
                    index = (run + turn) % len(everyone)
                    library = everyone[index]
                    output = library.output_of(library.command(ranks, programs[index], row), folder)
                    times[index][row].append(float(output.split()[-1]))
    return times


def report(everyone: list[Library], times: list[Times], peer_count: int, rows: list[str]) -> None:
    peers, untraced, traced = times[:peer_count], times[peer_count], times[peer_count + 1]
    columns = {"traced / untraced": [ratios(traced[row], untraced[row]) for row in rows]}
    if peers:
        best = {row: min((peer[row] for peer in peers), key=statistics.median) for row in rows}
        columns = {**{f"{name} / best peer": [ratios(ours[row], best[row]) for row in rows]
                      for name, ours in (("untraced", untraced), ("traced", traced))}, **columns}
    table = [["", *(library.name for library in everyone), *columns]]
    for index, row in enumerate(rows):
        medians = [statistics.median(each[row]) for each in times]
        table.append([row, *(f"{each:.3g}" if each < 1000 else f"{each:.0f}" for each in medians),
                      *(estimate([column[index]]) for column in columns.values())])
    table.append(["geometric mean", *[""] * len(everyone), *map(estimate, columns.values())])
    print_table(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    libraries.add_options(parser)
    parser.add_argument("--alone", action="store_true", help="run no peer")
    parser.add_argument("--trace", default="1", help="MV2_TRACE of the traced runs (default 1)")
    parser.add_argument("--transport", choices=["shm", "tcp"], default="shm",
                        help="shared memory (the default), or TCP over loopback")
    parser.add_argument("--ranks", type=int, default=2, help="more than 2 for collectives only")
    parser.add_argument("--runs", type=int, default=9, help="of each library (default 9)")
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}")
    options = parser.parse_args()
    rows = options.rows or [row for row in ROWS if row not in ONLY_ON_REQUEST]
    if unknown := set(rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    if options.runs < 1 or options.ranks < 2:
        parser.error("--runs must be at least 1, and --ranks at least 2")
    if options.ranks > 2 and not all(row.startswith(("all", "b")) for row in rows):
        parser.error("with more than 2 ranks, name the rows of collectives")

    peers = [] if options.alone else libraries.peers(options.peer, options.transport)
    untraced, traced = libraries.ours(options.prefix, options.transport)
    everyone = [*peers, untraced,
                replace(traced, environment={**traced.environment, "MV2_TRACE": options.trace})]
    times = measure(everyone, options.ranks, options.runs, rows)
    print(f"Microseconds, as medians of {options.runs} runs. A ratio is the median of those of "
          "paired runs, with its 90% interval.\n")
    report(everyone, times, len(peers), rows)


if __name__ == "__main__":
    main()
