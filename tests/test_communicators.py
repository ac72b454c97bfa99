"""Groups, communicators, their attributes, and info objects."""

import sqlite3
from contextlib import closing

import pytest

from core_programs import compile_against_core
from harness import cases_of, compile_program

GROUPS = "tests/programs/groups.c"
COMMUNICATORS = "tests/programs/communicators.c"
ATTRIBUTES = "tests/programs/attributes.c"
INFO = "tests/programs/info.c"


@pytest.mark.parametrize("case", cases_of(GROUPS))
def test_groups(box, case):
    box.mpiexec(6, GROUPS, case)


def test_groups_of_a_million_ranks(box):
    box.run(compile_against_core("tests/programs/large_groups.c"))


@pytest.mark.parametrize("case", cases_of(COMMUNICATORS))
def test_communicators(box, case):
    box.mpiexec(6, COMMUNICATORS, case)


@pytest.mark.parametrize("case", cases_of(ATTRIBUTES))
def test_attributes(box, case):
    box.mpiexec(2, ATTRIBUTES, case)


@pytest.mark.parametrize("case", cases_of(INFO))
def test_info(box, case):
    box.run(compile_program(INFO), case)


def test_logs_show_names_and_a_context_for_each_communicator(box):
    box.mpiexec(4, "tests/programs/named_halves.c", env={"MV2_TRACE": 1})
    holders = {}
    for rank in range(4):
        (log,) = box.folder.glob(f"mvtrace/*/rank-{rank}.db")
        with closing(sqlite3.connect(log)) as database:
            for context, name in database.execute("SELECT context, name FROM communicator"):
                holders.setdefault(context, []).append((name, rank))
    assert sorted(holders.values()) == [
        *([("MPI_COMM_SELF", rank)] for rank in range(4)),
        [("MPI_COMM_WORLD", rank) for rank in range(4)],
        [("even", 0), ("even", 2)],
        [("odd", 1), ("odd", 3)],
    ]
