"""Deals out the faults. Those of one node come in turn, and those of different nodes overlap."""

import collections
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Callable

from harness import PATIENCE

from torture.faults import FAULTS, Cost, Fault, Scene
from torture.stage import MARKS, Node
from torture.workload import Person, Workload

LONGEST_PAUSE_S = 2.5


class Campaign:
    def __init__(self, workload: Workload, seed: int):
        self.workload, self.seed = workload, seed
        self.counts = collections.Counter({fault.name: 0 for fault in FAULTS})
        self.diary: list[str] = []
        self._counting = threading.Lock()
        nodes = workload.stage.nodes
        self._scenes = {node.name: self._scene(node.name, [node]) for node in nodes}
        self._scenes["users"] = self._scene("users", nodes)

    def _scene(self, name: str, nodes: list[Node]) -> Scene:
        stage, dice = self.workload.stage, random.Random(f"{self.seed} details {name}")
        person = Person(self.workload, f"unlucky-{name}", stage.users[1], dice)
        return Scene(stage, nodes, dice, person)

    def _suits(self, fault: Fault, place: str) -> bool:
        if place == "users":
            return fault.where == "users"
        if Cost.ATTEMPT in fault.cost and place in self.workload.shelter:
            return False
        return fault.where in ("nodes", "head" if self._scenes[place].node.is_head else "hosts")

    def wage(self, due: list[Fault], others: list[Fault], is_over: Callable[[], bool]) -> None:
        """Injects each that is `due` once, and then any of both lists, until it is over."""
        dice = random.Random(f"{self.seed} deal {len(due)}")
        hands: dict[str, list[Fault]] = {place: [] for place in self._scenes}
        for fault in dice.sample(due, len(due)):
            places = [place for place in hands if self._suits(fault, place)]
            hands[min(places, key=lambda place: len(hands[place]))].append(fault)
        with ThreadPoolExecutor(len(hands)) as threads:
            runs = {
                threads.submit(self._harass, place, hand, due + others, is_over, dice.random())
                for place, hand in hands.items()
            }
            try:
                while runs:
                    # With a timeout, or Ctrl-C may go unnoticed.
                    done, runs = wait(runs, timeout=0.2)
                    for run in done:
                        run.result()
            except BaseException:
                self.workload.ending.set()
                raise

    def _harass(
        self,
        place: str,
        hand: list[Fault],
        kinds: list[Fault],
        is_over: Callable[[], bool],
        seed: float,
    ) -> None:
        dice, ending = random.Random(seed), self.workload.ending
        for fault in hand:
            deadline = time.monotonic() + 2 * PATIENCE
            while not ending.wait(dice.random() / 2) and not self._inject(fault, place):
                assert time.monotonic() < deadline, f"found no chance to {fault.name} on {place}"
        kinds = [fault for fault in kinds if self._suits(fault, place)]
        while not is_over() and not ending.wait(dice.uniform(0, LONGEST_PAUSE_S)):
            self._inject(dice.choices(kinds, [fault.weight for fault in kinds])[0], place)

    def _inject(self, fault: Fault, place: str) -> bool:
        began = self._moment()
        if not fault.harm(self._scenes[place]):
            return False
        with self._counting:
            self.counts[fault.name] += 1
            self.diary.append(f"{began} to {self._moment()}  {place}: {fault.name}")
        return True

    def _moment(self) -> str:
        """The time as rmgr's logs give it, and how many bytes of marks there are."""
        now = time.time()
        clock = time.strftime("%H:%M:%S", time.gmtime(now))
        return f"{clock}.{int(now % 1 * 1000):03} ({MARKS.stat().st_size})"
