"""Records what this version promises: its public names, and state in its format."""

import argparse
import json
import os
from contextlib import closing
from pathlib import Path

import job_life
import lab_life
import names
import pool_life
from answers import answers_of
from harness import REPOSITORY, Rmgr
from machine import Machine, query

HERE = Path(__file__).resolve().parent


def record(binary: Path) -> tuple[bytes, dict[str, object]]:
    with Machine(binary) as machine:
        machine.forget_other_mounts()
        lab_life.live(machine)
        pool_life.configure(machine.personal)
        job_life.live(machine.personal)
        pool_life.live(machine.personal)
        answers = answers_of(machine)
        machine.crash(machine.personal.uid)
        lab_life.end(machine)
        state = machine.pack()
    return state, answers


def write_fixture(folder: Path, binary: Path) -> None:
    state, answers = record(binary)
    folder.mkdir(exist_ok=True)
    (folder / "state.tar.xz").write_bytes(state)
    lines = (json.dumps(answer, separators=(",", ":")) for answer in answers.items())
    (folder / "answers.jsonl").write_text("".join(line + "\n" for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/promises/freeze", description=__doc__)
    parser.add_argument(
        "--replace",
        action="store_true",
        help="write the list and this format's fixture anew; only if neither has been released",
    )
    replace = parser.parse_args().replace
    if os.geteuid() != 0:
        parser.error("it needs root, for users and namespaces of its own")
    binary = Path(os.environ.get("RMGR_BINARY", REPOSITORY / "build/rmgr")).absolute()
    with closing(Rmgr(binary)) as rmgr:
        kept = set() if replace else names.frozen_names()
        names.freeze(kept | names.present_names(rmgr, binary))
        ((version,),) = query(rmgr.status()["database"], "PRAGMA user_version")
    folder = HERE / f"format-{version}"
    if replace or not folder.exists():
        write_fixture(folder, binary)


if __name__ == "__main__":
    main()
