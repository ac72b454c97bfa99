"""Groups, communicators, their attributes, and info objects."""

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
