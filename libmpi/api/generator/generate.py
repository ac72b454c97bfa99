"""Makes mpi.h or the C entry points from the function table."""

import argparse
import sys
from pathlib import Path

import c_binding
from table import TableError, read_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", type=Path, required=True)
    parser.add_argument("--header", type=Path, metavar="TEMPLATE",
                        help="put the prototypes into this, instead of making the entry points")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("chapters", type=Path, nargs="+")
    options = parser.parse_args()
    try:
        table = read_table(options.kinds, options.chapters)
        if options.header:
            text = options.header.read_text().replace("@PROTOTYPES@", c_binding.prototypes(table))
        else:
            text = c_binding.entry_points(table)
        options.output.write_text(text)
    except (TableError, OSError) as fault:
        sys.exit(str(fault))


if __name__ == "__main__":
    main()
