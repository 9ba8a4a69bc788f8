"""Benchmark digitlab against its peers, and then end to end. Run it on an idle machine.

It needs the extra `peers`.
"""

import argparse
import os
import platform

# These restrict OpenBLAS to an older CPU's kernels. Unset them before NumPy loads, here and in child processes.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)


def main():
    import ocr
    import product
    import training

    suites = {"training": training, "ocr": ocr, "product": product}
    names = [*suites, *(row for suite in suites.values() for row in suite.ROWS)]
    parser = argparse.ArgumentParser("python tests/benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"all if none is given: {', '.join(names)}")
    parser.add_argument("--rounds", type=int, default=5, help="runs per benchmark; each round has its own seed")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(names):
        parser.error(f"unknown ROW {', '.join(unknown)}. Choose from {', '.join(names)}")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}.")
    print(f"Medians of {arguments.rounds} rounds.")
    for name, suite in suites.items():
        if rows := [row for row in suite.ROWS if not arguments.rows or {name, row} & set(arguments.rows)]:
            suite.run_benchmarks(rows, arguments.rounds)


if __name__ == "__main__":
    main()
