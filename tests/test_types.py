"""Datatypes, packing and reduction operations."""

import subprocess

import pytest

from harness import SOURCE, cases_of

CURSOR = "tests/programs/type_cursor.c"
DATATYPES = "tests/programs/datatypes.c"
CALLS = "tests/programs/type_calls.c"
OPERATIONS = "tests/programs/operations.c"


@pytest.fixture(scope="module")
def cursor_program(tmp_path_factory):
    """The cursor's cases with the core's own sources, under the sanitizers."""
    program = tmp_path_factory.mktemp("cursor") / "type_cursor"
    layer = ["array", "cursor", "derived", "pack", "predefined", "segment", "typemap"]
    sources = [CURSOR, *(f"libmpi/type/{name}.c" for name in layer),
               *(f"libmpi/base/{name}.c" for name in ["attribute", "error", "say"])]
    subprocess.run(["cc", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
                    "-D_GNU_SOURCE", "-I.", *sources, "-o", program],
                   cwd=SOURCE, check=True, timeout=120)
    return program


@pytest.mark.parametrize("case", cases_of(CURSOR))
def test_cursor(box, cursor_program, case):
    box.run(cursor_program, case)


@pytest.mark.parametrize("case", cases_of(DATATYPES))
def test_datatypes(box, case):
    box.mpiexec(2 if case.startswith("messages_") else 1, DATATYPES, case)


@pytest.mark.parametrize("case", cases_of(CALLS))
def test_calls(box, case):
    box.mpiexec(1, CALLS, case)


@pytest.mark.parametrize("case", cases_of(OPERATIONS))
def test_operations(box, case):
    box.mpiexec(1, OPERATIONS, case)
