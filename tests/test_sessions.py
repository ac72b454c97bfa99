"""Sessions."""

import pytest

from diagnosis import job_folder, query
from harness import cases_of

SESSIONS = "tests/programs/sessions.c"


@pytest.mark.parametrize("case", cases_of(SESSIONS))
def test_sessions(box, case):
    assert box.mpiexec(3, SESSIONS, case).stderr == ""


def test_ranks_that_end_with_sessions_are_logged_as_finalized(box):
    box.mpiexec(3, SESSIONS, "sessions_come_before_during_and_after_the_world",
                env={"MV2_TRACE": 1, "MV2_USE_SHARED_MEM": 0})
    for rank in range(3):
        log = job_folder(box) / f"rank-{rank}.db"
        assert query(log, "SELECT phase FROM process") == [("finalized",)]
    report = box.analyze()
    assert (report["state"], report["findings"]) == ("finished", [])


@pytest.mark.parametrize("case, words", [
    ("world_without_init", "MPI_COMM_WORLD, which exists only between MPI_Init and MPI_Finalize"),
    ("first_session_after_finalize", "open the first one before it"),
])
def test_misuse_is_named(box, case, words):
    result = box.mpiexec(1, SESSIONS, case, status=None)
    assert result.returncode != 0 and words in result.stderr
