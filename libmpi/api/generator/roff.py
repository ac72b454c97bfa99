"""Writes manual pages: plain text, and the Markdown that the pages under docs/ use."""

from __future__ import annotations

import re


def escaped(text: str) -> str:
    text = "".join(each if each.isascii() else f"\\[u{ord(each):04X}]"
                   for each in text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq"))
    return re.sub(r"(?m)^\.", r"\\&.", text)


def heading(name: str, section: int, summary: str) -> list[str]:
    return [f'.TH {name.upper()} {section} "" mvdiag', ".SH NAME",
            f"{escaped(name)} \\- {escaped(summary)}"]


def verbatim(text: str) -> list[str]:
    return [".PP", ".nf", escaped(text), ".fi"]


def inline(text: str) -> str:
    text = escaped(re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", text))
    return re.sub(r"`([^`]+)`|\*\*([^*]+)\*\*", r"\\fB\1\2\\fR", text)


def table(lines: list[str]) -> list[str]:
    """A terminal has no room for columns of sentences, so each row becomes a paragraph."""
    names, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    found = [".PP", f"\\fI{escaped(names[0])}:\\fR"]
    for first, *cells in rows:
        found += [".TP", inline(first)]
        for name, cell in zip(names[1:], cells):
            if cell:
                found += [inline(f"{name}: {cell}" if len(cells) > 1 else cell), ".br"]
    return found


def block(text: str) -> list[str]:
    if title := re.match(r"(#+) (.*)", text):
        return {"#": [".SH DESCRIPTION"], "##": [f".SH {escaped(title[2].upper())}"]}.get(
            title[1], [f".SS {inline(title[2])}"])
    if text.startswith("|"):
        return table(text.splitlines())
    if text.startswith(("```", "    ")):
        return verbatim(re.sub(r"```\w*\n?", "", text).rstrip())
    if text.startswith("- "):
        return [line for item in re.split(r"(?m)^- ", text)[1:]
                for line in (".IP \\(bu 2", inline(" ".join(item.split())))]
    return [".PP", inline(" ".join(text.split()))]


def from_markdown(text: str) -> list[str]:
    return [line for each in text.strip().split("\n\n") for line in block(each)]
