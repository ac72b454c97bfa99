"""Places in the code and the stacks above them, however the program was built."""

import pytest

from diagnosis import await_finding
from harness import SOURCE, compile_program, line_of

PROGRAM = "tests/programs/wrapped.c"
WRAPPER = "tests/programs/wrapper.c"
HOST = "tests/programs/plugin_host.c"
TRACED = {"MV2_TRACE": 1}
RECEIVE = [("inlined_receive", line_of(WRAPPER, "/* receives */")),
           ("wrapper_receive", line_of(WRAPPER, "/* inlines */"))]


def in_main(text, source=PROGRAM):
    return "main", line_of(source, f"/* {text} */")


def build(box, *words):
    box.run("mpicc", "-O2", f"-I{SOURCE}", *words)


def build_on_bare_library(box):
    build(box, "-shared", "-fPIC", "-s", SOURCE / WRAPPER, "-o", "libwrapper.so")
    build(box, "-g", SOURCE / PROGRAM, box.folder / "libwrapper.so", "-o", "program")


def site_of(box, kind, call):
    (site,) = [site for finding in box.analyze()["findings"] if finding["kind"] == kind
               for site in finding["sites"] if site["call"] == call]
    return site


def stack(site):
    return [(frame["function"], frame["line"]) for frame in [site, *site["callers"]]]


def truncation(box, *command):
    box.run(*command or ["./program"], env=TRACED)
    site = site_of(box, "size-mismatch", "MPI_Recv")
    assert site["callers_of"] == "faulty-call"
    return site


# In DWARF 4, GCC 12 loses a function inlined at a section's very start, unless ranges are absolute.
@pytest.mark.parametrize("flags", [("-fPIE", "-pie"),
                                   ("-fno-PIE", "-no-pie", "-gdwarf-4", "-ffunction-sections")])
def test_optimised_code_keeps_inlined_functions_and_tail_calls(box, flags):
    build(box, "-g", *flags, SOURCE / PROGRAM, SOURCE / WRAPPER, "-o", "program")
    assert stack(truncation(box)) == [*RECEIVE, in_main("truncates")]
    assert stack(site_of(box, "unmatched-message", "MPI_Send")) == \
        [("wrapper_send", line_of(WRAPPER, "/* sends */")), in_main("never received")]


def test_a_separate_debug_file_gives_lines(box):
    build(box, "-g", SOURCE / PROGRAM, SOURCE / WRAPPER, "-o", "program")
    box.run("objcopy", "--only-keep-debug", "program", "program.debug")
    box.run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program")
    assert stack(truncation(box)) == [*RECEIVE, in_main("truncates")]


def test_without_lines_there_are_functions(box):
    build(box, SOURCE / PROGRAM, SOURCE / WRAPPER, "-o", "program")
    assert stack(truncation(box)) == [("wrapper_receive", None), ("main", None)]


def test_without_symbols_there_are_offsets(box):
    build(box, "-g", SOURCE / PROGRAM, SOURCE / WRAPPER, "-o", "whole")
    box.run("strip", "whole", "-o", "program")
    site = truncation(box)
    assert stack(site) == [(None, None)] * 2
    assert f"at program+{site['offset']:#x}: MPI_Recv" in box.run("mvdiag", "analyze",
                                                                  status=1).stdout
    found = box.run("addr2line", "-e", "whole", hex(site["callers"][0]["offset"])).stdout
    assert f"wrapped.c:{in_main('truncates')[1]}" in found


def test_the_users_line_shows_above_a_wrapper_in_an_incident(box):
    build_on_bare_library(box)
    assert stack(truncation(box)) == [("wrapper_receive", None), in_main("truncates")]
    assert f"\n     called from main (wrapped.c:{in_main('truncates')[1]})\n" in \
        box.run("mvdiag", "analyze", status=1).stdout


def test_the_users_line_shows_above_a_wrapper_in_a_hang(box):
    build_on_bare_library(box)
    box.start("./program", "hang", env=TRACED)
    (site,) = await_finding(box, "deadlock", "error", [0])["sites"]
    assert (stack(site), site["callers_of"]) == \
        ([("wrapper_receive", None), in_main("hangs")], "current-call")
    assert f"\n     called from main (wrapped.c:{in_main('hangs')[1]})\n" in \
        box.run("mvdiag", "analyze", status=1).stdout


def test_a_library_keeps_its_lines_after_another_has_taken_its_place(box):
    build(box, "-g", "-shared", "-fPIC", SOURCE / WRAPPER, "-o", "first.so")
    build(box, "-shared", "-fPIC", SOURCE / WRAPPER, "-o", "second.so")
    site = truncation(box, compile_program(HOST), "./first.so", "./second.so")
    assert stack(site) == [*RECEIVE, in_main("truncates", HOST)]
    assert site["module"] == str(box.folder / "first.so")
