"""Sessions."""

import pytest

from diagnosis import await_finding, job_folder, query, release
from harness import cases_of, compile_program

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


@pytest.mark.parametrize("case", [
    "one_rank_goes_on_to_a_session", "only_some_have_had_a_session_before_the_world",
    "a_late_session_spawns"])
def test_either_model_may_follow_the_other_with_no_launcher(box, case):
    assert box.run(compile_program(SESSIONS), case).stderr == ""


@pytest.mark.parametrize("case", [
    "the_first_session_comes_after_the_world", "sessions_come_before_during_and_after_the_world"])
def test_either_model_may_follow_the_other_under_hydra(box, case):
    assert box.run("mpiexec.hydra", "-launcher", "fork", "-localhost", "127.0.0.1", "-hosts",
                   "127.0.0.1", "-n", 3, compile_program(SESSIONS), case).stderr == ""


def test_a_first_session_after_closed_connections_is_refused(box):
    result = box.mpiexec(3, SESSIONS, "the_first_session_comes_after_the_world", status=None,
                         env={"MV2_USE_SHARED_MEM": 0})
    assert result.returncode != 0 and "open the first one before it" in result.stderr


def test_a_finalized_rank_that_is_late_for_its_session_is_only_a_straggler(box):
    job = box.start_traced(3, SESSIONS, "slow_after_the_world")
    await_finding(box, "straggler", "note", [2], [0, 1])
    release(box)
    assert job.communicate(timeout=60) == ("", "") and job.returncode == 0
    report = box.analyze()
    assert (report["state"], report["findings"]) == ("finished", [])


@pytest.mark.parametrize("case, words", [
    ("world_without_init", "MPI_COMM_WORLD, which exists only between MPI_Init and MPI_Finalize"),
    ("a_late_session_is_left_open", "exited without calling MPI_Finalize"),
])
def test_misuse_is_named(box, case, words):
    result = box.mpiexec(1, SESSIONS, case, status=None)
    assert result.returncode != 0 and words in result.stderr
