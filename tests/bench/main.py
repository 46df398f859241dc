"""Measures rmgr beside the real peers. Exits with 1 if a target is missed."""

import argparse
import os
import sys
from contextlib import closing
from dataclasses import asdict

import borrowed
import bulk
import endurance
import pooled
import programs
import shared
import single
import terminal
import watched
from measuring import Result, Sizes
from schedulers import SLOTS, Rmgr

ROWS = {
    row.__name__: row
    for row in (
        *(single.submit, single.sbatch, single.run, single.cold, single.many, single.idle),
        *(bulk.matching, bulk.scheduling, bulk.array, bulk.stream, bulk.chain),
        *(bulk.accept, bulk.accept_array, bulk.listing, bulk.crowded, shared.shared),
        *(pooled.idle_pool, pooled.distant, pooled.transfer, borrowed.pilots, borrowed.nested),
        watched.subscribers,
        programs.libraries,
        terminal.top,
        endurance.endurance,
    )
}
LINE = "{:<36}{:>16}  {:<30}{:>6}  {:<16}{}"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> tuple[list[str], Sizes]:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; default: all")
    for name, default in asdict(Sizes()).items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=positive, default=default, metavar=str(default))
    options = vars(parser.parse_args())
    rows = options.pop("rows") or list(ROWS)
    for row in set(rows) - ROWS.keys():
        parser.error(f"no row {row!r}; there are {', '.join(ROWS)}")
    return rows, Sizes(**options)


def conditions() -> str:
    load = os.getloadavg()[0]
    with closing(Rmgr()) as rmgr:
        rmgr.start()
        status = rmgr.json("status")
        disk = rmgr.output("df", "--output=fstype", rmgr.folder).split()[-1]
    return (
        f"rmgr {status['version']}, confinement {status['confinement']}, state on {disk}; "
        f"{SLOTS} slots on {len(os.sched_getaffinity(0))} CPUs, load {load:.2f}"
    )


def figure(value: float, unit: str) -> str:
    return f"{value:.{0 if value >= 100 or isinstance(value, int) else 2}f} {unit}"


def line(result: Result) -> str:
    return LINE.format(
        result.what,
        figure(result.ours, result.unit),
        f"{figure(result.theirs, result.unit)} {result.peer}" if result.peer else "",
        f"{result.ratio:.2f}" if result.peer else "",
        f"{'at least' if result.at_least else 'at most'} {result.target:g}",
        "met" if result.met else "MISSED",
    )


def main() -> int:
    rows, sizes = parse_arguments()
    print(conditions(), end="\n\n")
    print(LINE.format("", "rmgr", "peer", "ratio", "target", "verdict"), flush=True)
    all_met = True
    for row in rows:
        for result in ROWS[row](sizes):
            print(line(result), flush=True)
            all_met &= result.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
