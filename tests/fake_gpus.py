"""Steers the fake NVML of tests/fake_nvml, which an instance then loads in place of NVIDIA's."""

import os
from dataclasses import dataclass

GPU_IS_LOST = 15
DRIVER_MISMATCH = 18


@dataclass
class Card:
    uuid: str
    model: str = "NVIDIA A100-SXM4-40GB"
    mebibytes: int = 40960
    busy: int = 0  # per cent; -1 if the card cannot say
    cpus: tuple = ()
    status: int = 0
    mig: bool = False


class FakeGpus:
    """Change `cards`, `clients` or `driver` through `set`; the library sees it at its next call."""

    def __init__(self, rmgr, library):
        folder = rmgr.folder / "nvml"
        folder.mkdir()
        (folder / "libnvidia-ml.so.1").write_bytes(library)
        self.file = folder / "state"
        self.cards = []
        self.clients = []  # ("compute", "graphics" or "unlisted", card, pid, MiB)
        self.parts = []  # ("MIG-…", MiB, model)
        self.driver = ""
        rmgr.env.update(LD_LIBRARY_PATH=str(folder), FAKE_NVML=str(self.file))
        self.set()

    def install(self, count, **traits):
        """Adds cards, and returns their UUIDs."""
        numbers = range(len(self.cards), len(self.cards) + count)
        new = [Card(f"GPU-{n}{n}c0ffee-0000-4000-8000-00000000000{n}", **traits) for n in numbers]
        self.set(cards=self.cards + new)
        return [card.uuid for card in new]

    def set(self, **changes):
        vars(self).update(changes)
        lines = [self.driver]
        for card in self.cards:
            mask = sum(1 << cpu for cpu in card.cpus)
            traits = f"{card.status} {card.mebibytes} {card.busy} {mask} {int(card.mig)}"
            lines.append(f"card {card.uuid} {traits} {card.model}")
        lines += [" ".join(map(str, client)) for client in self.clients]
        lines += [" ".join(map(str, ("part", *part))) for part in self.parts]
        draft = self.file.with_suffix(".new")
        draft.write_text("\n".join(lines) + "\n")
        os.replace(draft, self.file)
