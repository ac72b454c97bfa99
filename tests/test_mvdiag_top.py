"""mvdiag top, in a real terminal and out of one."""

import re

import pytest

from diagnosis import HANGS, await_finding, release
from harness import line_of, wait_until

DEADLOCK = "examples/deadlock.c"
VERDICT = "error: deadlock: Ranks 2 and 5 each wait in MPI_Recv for the other."


class Terminal:
    """A tmux server of the test's own, running top between two looks at the terminal's modes."""

    def __init__(self, box):
        self.box = box
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", 80, "-y", 24, "sh", "-c",
                  "trap : INT; echo earlier; stty -g >before; mvdiag top; status=$?; "
                  "stty -g >after; echo ended with $status; exec sleep 600")

    def tmux(self, *arguments):
        return self.box.run("tmux", "-S", "./tmux.socket", *arguments).stdout

    def await_screen(self, pattern):
        def look():
            screen = self.tmux("capture-pane", "-p")
            return re.search(pattern, screen, re.MULTILINE) and screen
        return wait_until(look, timeout=40)


def test_off_a_terminal_it_prints_one_plain_table(box):
    box.start_traced(8, DEADLOCK)
    await_finding(box, "deadlock", "error", [2, 5], [0, 1, 3, 4, 6, 7])
    heading, verdict, titles, *rows = box.run("mvdiag", "top").stdout.splitlines()
    assert heading.endswith("8 ranks of deadlock, running") and verdict == VERDICT
    table = [dict(zip(titles.split(), row.split())) for row in rows]
    assert [row["RANK"] for row in table] == list("01234567")
    assert re.fullmatch(r"\d+:\d\d", table[2].pop("WAIT"))
    assert int(table[2].pop("UNEXP")) > 0, "the barrier's messages have reached it"
    assert table[2] == {"RANK": "2", "STATE": "blocked", "CALL": "MPI_Recv", "PEER": "5",
                        "SOURCE": f"deadlock.c:{line_of(DEADLOCK, 'MPI_Recv(')}",
                        "SENT": "0", "RECVD": "0", "VBUFS": "0"}
    assert table[0]["CALL"] == "MPI_Barrier" and int(table[0]["SENT"]) > 0


def test_it_scrolls_and_survives_resizing(box):
    box.start_traced(30, DEADLOCK)
    wait_until(box.analyze)
    terminal = Terminal(box)
    lines = terminal.await_screen(re.escape(VERDICT) + r"\nRANK.*UNEXP$").splitlines()
    assert lines[1] == VERDICT and "q quit" in lines[23]
    for key, rows in [("Down", "1-20"), ("End", "10-29"), ("Down", "10-29"), ("Up", "9-28"),
                      ("Home", "0-19"), ("NPage", "10-29"), ("PPage", "0-19")]:
        terminal.tmux("send-keys", key)
        terminal.await_screen(rf"UNEXP\n +{rows.split('-')[0]} (.|\n)*ranks {rows} of 30")
    terminal.tmux("resize-window", "-x", 12, "-y", 3)
    terminal.await_screen(r"\A.*\n.*\nq quit +Up/\n\Z")
    terminal.tmux("resize-window", "-x", 120, "-y", 40)
    terminal.await_screen("ranks 0-29 of 30")


@pytest.mark.parametrize("key, status", [("q", "0"), ("C-c", r"\d+")])
def test_it_follows_the_job_and_restores_the_terminal(box, key, status):
    box.start_traced(2, HANGS, "late_answer")
    wait_until(box.analyze)
    terminal = Terminal(box)
    terminal.await_screen(r"straggler: Rank 1 (.|\n)*^ +1 outside")
    release(box)
    terminal.await_screen(r"finished\nNo fault found(.|\n)*^ +1 done")
    terminal.tmux("send-keys", key)
    screen = terminal.await_screen(f"ended with {status}$")
    assert screen.startswith("earlier\n") and "RANK" not in screen
    assert (box.folder / "before").read_text() == (box.folder / "after").read_text()
    assert terminal.tmux("display-message", "-p", "#{cursor_flag}") == "1\n"
