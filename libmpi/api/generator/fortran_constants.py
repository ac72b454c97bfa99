"""Fortran's constants, from those of mpi.h."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from fortran_forms import HANDLES, WIDE_KINDS

DEFINITION = re.compile(r"^#define (MPIX?_\w+) (?:(MPI_\w+)|\(*(?:(MPI_\w+)\))?(-?\d\w*)\)?)$",
                        re.M)
ONLY_IN_C = re.compile(r"MPI_T_|MPI_F_")
# The predefined keyvals are one higher, and lengths do not count a null.
PREDEFINED_KEYVALS = range(0x64400000, 0x66100000)
LENGTH = re.compile(r"MPI_MAX_\w+")
AN_OFFSET = "MPI_DISPLACEMENT_CURRENT"


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    handle: str | None = None

    def integer(self) -> str:
        return "INTEGER(KIND=MPI_OFFSET_KIND)" if self.name == AN_OFFSET else "INTEGER"


def read_constants(header: str) -> list[Constant]:
    found: dict[str, Constant] = {}
    for name, alias, c_type, number in DEFINITION.findall(header):
        if alias in found:
            found[name] = replace(found[alias], name=name)
        elif number and (not c_type or c_type.removeprefix("MPI_") in HANDLES):
            value = int(number, 0)
            value += (not c_type and value in PREDEFINED_KEYVALS) - bool(LENGTH.fullmatch(name))
            found[name] = Constant(name, (value + 2**31) % 2**32 - 2**31, c_type or None)
    own = [*(Constant(kind, 8) for kind in WIDE_KINDS.values()), Constant("MPI_INTEGER_KIND", 4),
           Constant("MPI_STATUS_SIZE", found["MPI_F_STATUS_SIZE"].value),
           *(Constant(f"MPI_{field}", found[f"MPI_F_{field}"].value + 1)
             for field in ("SOURCE", "TAG", "ERROR"))]
    return own + [each for each in found.values() if not ONLY_IN_C.match(each.name)]


def older(constants: list[Constant]) -> list[str]:
    """In lines that suit fixed and free form alike."""
    return [line for each in constants for line in (
        f"{each.integer()} {each.name}", f"PARAMETER ({each.name}={each.value})")]


def modern(constants: list[Constant]) -> list[str]:
    return [f"type({each.handle}), parameter :: {each.name} = {each.handle}({each.value})"
            if each.handle else f"{each.integer()}, parameter :: {each.name} = {each.value}"
            for each in constants]
