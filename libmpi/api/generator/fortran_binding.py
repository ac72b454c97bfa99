"""Turns the function table into libmpifort's entry points, which are written in C."""

from __future__ import annotations

from c_binding import indent
from fortran_forms import Procedure, procedures
from table import Definition, Table

HEADERS = ["callbacks", "section", "sentinels", "text"]


def field(procedure: Procedure, name: str) -> list[str]:
    return [line for argument in procedure.arguments for line in argument.lines(name)]


def signature(procedure: Procedure, symbol: str) -> str:
    parameters = [*field(procedure, "take"), *(["int *ierror"] if procedure.has_ierror else []),
                  *(f"size_t {each.name}_length" for each in procedure.visible
                    if each.has("measured"))]
    result = procedure.result.lines("take")[0].split()[1] if procedure.result else "void"
    return f"EXPORT {result} {symbol}({', '.join(parameters) or 'void'})"


def body(procedure: Procedure) -> list[str]:
    name = procedure.function.name
    passed = [(each.lines("pass") or [each.name])[0] for each in procedure.arguments]
    work = f"{name}({', '.join(passed)})"
    if procedure.result:
        return [f"return {work};"]
    checks = field(procedure, "check")
    culprits = (procedure.having("raises", "$name")
                + procedure.having("raises", "file_number($name)"))
    culprit = f", .culprit = *{culprits[0]}" if checks and culprits else ""
    lines = [f'struct binding_call call = {{"{name}", .return_address = __builtin_return_address(0)'
             f"{culprit}}};",
             "fortran_enter(&call);",
             *(f"{text};" for text in field(procedure, "local") + field(procedure, "before")),
             "int error;"]
    for check in checks:
        lines += [f"if ((error = {check}))", "    goto done;"]
    lines += [f"error = {work};", *(f"{text};" for text in field(procedure, "after"))]
    lines += ["done:"] if checks else []
    lines += [f"{text};" for text in field(procedure, "cleanup")]
    return [*lines, f"fortran_leave(&call, error, {'ierror' if procedure.has_ierror else 'NULL'});"]


def symbols(procedure: Procedure) -> list[str]:
    """Every name by which a program may call it, the profiling names first."""
    name = procedure.specific().lower()
    if not procedure.is_modern:
        names = [name, *(f"{name}_{each}" for each in field(procedure, "also"))]
        return [symbol for prefix in ("p", "") for each in names for symbol in (
            f"{prefix}{each}_", f"{prefix}{each}__", f"{prefix}{each}", f"{prefix}{each}".upper())]
    # MPICH spells the profiling names with an r, and its older releases the large forms so.
    names = [name]
    if procedure.function.name.endswith("_c"):
        names.append("_".join(name.rsplit("_c_", 1)) + "_large")
    return [f"{prefix}{each.removeprefix('mpi')}_" for prefix in ("pmpi", "pmpir", "mpi")
            for each in names]


def entry_points(table: Table, forms: dict[str, Definition]) -> str:
    lines = ["/* Generated from the function table: edit that instead. */",
             *(f'#include "libmpi/fortran/{header}.h"' for header in HEADERS)]
    defined: dict[str, str] = {}  # The two interfaces share most of their entry points.
    for procedure in (*procedures(table, forms, False), *procedures(table, forms, True)):
        names = symbols(procedure)
        code = ["{", *indent(body(procedure)), "}"]
        key = "\n".join([signature(procedure, ""), *code])
        if key not in defined:
            defined[key] = names.pop(0)
            head = signature(procedure, defined[key])
            lines += ["", f"{head};", head, *code]
        lines += [f"ALSO_CALLED({name}, {defined[key]});" for name in names]
    return "\n".join([*lines, ""])
