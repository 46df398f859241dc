"""Rows for a pool, whose workers are real ones on loopback."""

import asyncio
import multiprocessing
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from bulk import TRUE, broker_mebibytes, run_array, started
from harness import wait_until
from measuring import Result, Sizes, medians, total
from schedulers import RMGR, SLOTS, Rmgr

ROUND_TRIP = 0.020


async def carry_late(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 20):
        asyncio.get_running_loop().call_later(ROUND_TRIP / 2, sink.write, data)


async def relay(listener: socket.socket, port: int) -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        with suppress(ConnectionError):
            await asyncio.gather(carry_late(reader, far_writer), carry_late(far_reader, writer))

    await (await asyncio.start_server(connect, sock=listener)).serve_forever()


@contextmanager
def long_way_to(address: str) -> Iterator[str]:
    """A relay adds the delay, because not every kernel has netem."""
    port = int(address.rpartition(":")[2])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.Process(target=lambda: asyncio.run(relay(listener, port)))
        process.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()
            process.join()


@contextmanager
def pool(workers: int, is_distant: bool = False) -> Iterator[Rmgr]:
    """The broker's own machine offers nothing."""
    with closing(Rmgr()) as rmgr, ExitStack() as stack:
        (rmgr.folder / "config.toml").write_text(
            f'[resources]\ncpus = 0\n[limits]\ntmp_dir = "{rmgr.folder}"\n'
            '[pool]\nlisten = "127.0.0.1:0"\n'
        )
        made = rmgr.json("token", "create")
        (rmgr.folder / "token").write_text(made["token"])
        address = made["address"]
        if is_distant:
            address = stack.enter_context(long_way_to(address))
        command = [RMGR, "worker", "--join", address, "--token-file", f"{rmgr.folder}/token"]
        for number in range(workers):
            options = ["--name", f"node{number}", "--cpus", str(SLOTS)]
            worker = subprocess.Popen(command + options, env=rmgr.env, stderr=subprocess.DEVNULL)
            stack.callback(worker.wait)
            stack.callback(worker.terminate)
        wait_until(lambda: online(rmgr) == workers + 1, "the workers to join")
        yield rmgr


def online(rmgr: Rmgr) -> int:
    return sum(node["state"] == "online" for node in rmgr.json("status")["workers"])


def idle_pool(sizes: Sizes) -> list[Result]:
    with pool(sizes.workers) as rmgr:
        clock = Path(f"/proc/{rmgr.json('status')['broker_pid']}/schedstat")
        before = total(clock, r"^(\d+)")
        time.sleep(sizes.idle_seconds)
        share = (total(clock, r"^(\d+)") - before) / 1e9 / sizes.idle_seconds
        if online(rmgr) != sizes.workers + 1:
            raise RuntimeError("a worker has left")
        memory = broker_mebibytes(rmgr)
    what = f"{sizes.workers} idle workers"
    return [
        Result(f"pool: {what}, memory", "MiB", memory, 100),
        Result(f"pool: {what}, CPU", "%", 100 * share, 5),
    ]


def distant(sizes: Sizes) -> list[Result]:
    def sample(is_remote: bool) -> float:
        with pool(1, is_distant=True) if is_remote else started() as rmgr:
            rmgr.timed(rmgr.run)
            return run_array(rmgr, sizes.tasks)

    seconds = medians([True, False], sizes.rounds, sample)
    ours, local = (sizes.tasks / seconds[kind] for kind in (True, False))
    return [Result("pool: array, 20 ms away", "jobs/s", ours, 0.7, "local", local, at_least=True)]


def mebibytes_of_all(rmgr: Rmgr) -> float:
    kilobytes = 0
    for pid in rmgr.processes():
        with suppress(OSError):
            kilobytes += total(Path(f"/proc/{pid}/smaps_rollup"), r"^Pss:\s+(\d+)")
    return kilobytes / 1024


def transfer(sizes: Sizes) -> list[Result]:
    """The memory is that of all our processes at both ends, sampled between the commands."""
    with pool(1) as rmgr:
        file = rmgr.folder / "large"
        with file.open("wb") as large:
            large.writelines([os.urandom(1 << 20)] * sizes.mebibytes)
            os.fsync(large.fileno())

        def look() -> tuple[float, float]:
            return mebibytes_of_all(rmgr), 1000 * rmgr.timed([RMGR, "status"])

        calm = [look() for _ in range(sizes.samples)]
        words = [RMGR, "submit", "--wait", "--send", str(file), TRUE]
        with subprocess.Popen(words, env=rmgr.env, stdout=subprocess.DEVNULL) as job:
            busy = [look()]
            while job.poll() is None:
                busy.append(look())
        if job.returncode != 0:
            raise RuntimeError("the file did not arrive")
    during, before = (statistics.median(ms for _, ms in looks) for looks in (busy, calm))
    return [
        Result(f"pool: sending {sizes.mebibytes:,} MiB", "MiB", max(busy)[0], 32),
        Result("pool: status meanwhile", "ms", during, 2, "at rest", before),
    ]
