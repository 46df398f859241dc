"""A script with no `if __name__` guard, whose own functions and classes go to jobs and back."""

import abc
import dataclasses
import enum
import functools
import os
import xml.dom.minidom
from typing import Generic, NamedTuple, TypeVar

import neighbour
import rmgr

Item = TypeVar("Item")
SCALE = 3
calls = 0


class Colour(enum.Enum):
    RED = 1
    BLUE = 2

    def other(self):
        return Colour(3 - self.value)


class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self):
        return SCALE


@dataclasses.dataclass(frozen=True)
class Square(Shape):
    side: int
    colour: Colour = Colour.RED
    notes: list[str] = dataclasses.field(default_factory=list)

    def area(self):
        return self.side**2 * super().area()

    @property
    def grown(self):
        return dataclasses.replace(self, side=self.side + 1, colour=self.colour.other())

    @classmethod
    def unit(cls):
        return cls(1)

    @functools.cached_property
    def perimeter(self):
        return 4 * self.side


class Pair(NamedTuple):
    left: int
    right: int = 0


class Box(Generic[Item]):
    __slots__ = ["item"]

    def __init__(self, item):
        self.item = item


class Refusal(Exception):
    pass


@functools.cache
def fibonacci(n):
    count()
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def count():
    global calls
    calls += 1


def counter(start):
    def step(by=1, *, times=1):
        nonlocal start
        start += by * times
        return start if start > 10 else step()

    return step


def work(square, step):
    return {
        "numbers": (fibonacci(10), calls, step(times=2), neighbour.VALUE),
        "shapes": (square.grown, Square.unit().area(), square.perimeter),
        "fields": dataclasses.asdict(square),
        "pair": Pair(1),
        "tag": xml.dom.minidom.parseString("<a/>").documentElement.tagName,
    }, Box(lambda: SCALE)


def refuse():
    raise Refusal("no")


os.remove(__file__)
with rmgr.Executor() as executor:
    worked, refused = executor.submit(work, Square(2), counter(5)), executor.submit(refuse)
values, box = worked.result()
assert values == {
    "numbers": (55, 11, 11, 5),
    "shapes": (Square(3, Colour.BLUE), 3, 8),
    "fields": {"side": 2, "colour": Colour.RED, "notes": []},
    "pair": (1, 0),
    "tag": "a",
}, values
assert (type(values["pair"]), type(box), box.item(), calls) == (Pair, Box, 3, 0)
assert type(refused.exception()) is Refusal
print("all came back")
