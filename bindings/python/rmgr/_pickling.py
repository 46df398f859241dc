"""Pickles by value the functions and classes that a job could not import.

Those are the ones of `__main__`, lambdas, and whatever is defined inside a function. Running the
script again in the job, as multiprocessing does, would fail in a notebook, and would pick up edits
made while the job waited.
"""

import dataclasses
import dis
import enum
import functools
import importlib
import marshal
import pickle
import sys
import types
import uuid
import weakref
from collections.abc import Iterator
from typing import IO, Any, TypeVar

Namespace = dict[str, Any]

# A class keeps its token on the way out and back, so that a result is of the caller's own class.
_tokens: "weakref.WeakKeyDictionary[type, str]" = weakref.WeakKeyDictionary()
_classes: "weakref.WeakValueDictionary[str, type]" = weakref.WeakValueDictionary()
_received: "weakref.WeakSet[type]" = weakref.WeakSet()

_FUNCTION_ATTRIBUTES = "__defaults__ __kwdefaults__ __module__ __qualname__ __doc__".split()
# A class needs these as it is made. The rest comes later, for it may refer to the class.
_CLASS_SKELETON = ("__module__", "__doc__", "__slots__", "__orig_bases__")
_LEFT_BEHIND = ("_abc_impl", "__annotate_func__", "__annotations_cache__")
_MADE_WITH_CLASS = (types.GetSetDescriptorType, types.MemberDescriptorType)
_CACHED_FUNCTION: Any = type(functools.lru_cache(len))
# dataclasses compares its markers by identity.
_MARKERS = {
    id(value): name
    for name, value in vars(dataclasses).items()
    if type(value).__module__ == "dataclasses"
}


def dump(value: object, file: IO[bytes], *, to_caller: bool = False) -> None:
    _Pickler(file, to_caller).dump(value)


def _is_importable(definition: Any) -> bool:
    if definition.__module__ == "__main__":
        return False
    found: object = sys.modules.get(definition.__module__)
    for name in getattr(definition, "__qualname__", definition.__name__).split("."):
        found = getattr(found, name, None)
    return found is definition


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


@functools.lru_cache(maxsize=1024)
def _global_names(code: types.CodeType) -> frozenset[str]:
    steps = (step for inner in _codes(code) for step in dis.get_instructions(inner))
    return frozenset(step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))


def _submodules(code: types.CodeType, used: Namespace) -> list[types.ModuleType]:
    """After `import a.b`, a function's globals show only `a`."""
    names = {name for inner in _codes(code) for name in inner.co_names}
    modules = [value for value in used.values() if isinstance(value, types.ModuleType)]
    for module in modules:  # which grows
        below = (sys.modules.get(f"{module.__name__}.{name}") for name in names)
        modules += [found for found in below if found and found not in modules]
    return modules


def _make_function(code: types.CodeType, home: Any, closure: Any) -> types.FunctionType:
    namespace = home if isinstance(home, dict) else vars(home)
    return types.FunctionType(code, namespace, None, None, closure)


def _fill_function(function: types.FunctionType, state: tuple[Namespace, Namespace, Any]) -> None:
    used, attributes, _ = state
    function.__globals__.update(used)
    for name, value in attributes.items():
        setattr(function, name, value)


def _make_cell() -> types.CellType:
    return types.CellType()


def _fill_cell(cell: types.CellType, state: tuple[object]) -> None:
    cell.cell_contents = state[0]


def _reduce_cell(cell: types.CellType) -> Any:
    try:
        return _make_cell, (), (cell.cell_contents,), None, None, _fill_cell
    except ValueError:  # its variable is not yet assigned
        return _make_cell, ()


def _make_class(token: str, kind: type, name: str, bases: Any, skeleton: Namespace) -> type:
    def fill(namespace: Namespace) -> None:
        for key, value in skeleton.items():  # not update(), which an enum's namespace overlooks
            namespace[key] = value

    made = types.new_class(name, bases, {"metaclass": kind}, fill)
    _tokens[made], _classes[token] = token, made
    _received.add(made)
    return made


def _fill_class(made: Any, state: tuple[Namespace, dict[str, Namespace]]) -> None:
    attributes, members = state
    for name, value in attributes.items():
        setattr(made, name, value)
    for name, values in members.items():
        vars(made[name]).update(values)


def _known_class(token: str) -> type:
    return _classes[token]


def _reduce_class(original: type) -> Any:
    token = _tokens.setdefault(original, uuid.uuid4().hex)
    _classes[token] = original
    attributes = {
        name: value
        for name, value in vars(original).items()
        if name not in _LEFT_BEHIND and not isinstance(value, _MADE_WITH_CLASS)
    }
    skeleton = {name: attributes.pop(name) for name in _CLASS_SKELETON if name in attributes}
    skeleton["__qualname__"] = original.__qualname__
    members: dict[str, Namespace] = {}
    if issubclass(original, enum.Enum):
        for name, member in original.__members__.items():
            skeleton[name] = member.value
            members[name] = {k: v for k, v in vars(member).items() if not k.startswith("_")}
        made_by_enum = vars(enum.Enum("Empty", ())).keys() | members.keys()
        attributes = {name: attributes[name] for name in attributes.keys() - made_by_enum}
    arguments = (token, type(original), original.__name__, original.__bases__, skeleton)
    return _make_class, arguments, (attributes, members), None, None, _fill_class


def _make_read_only(mapping: Namespace) -> object:
    return types.MappingProxyType(mapping)


def _make_cached(function: Any, parameters: Namespace) -> object:
    return functools.lru_cache(**parameters)(function)


def _make_cached_property(function: Any, name: str) -> object:
    made = functools.cached_property(function)
    made.attrname = name
    return made


def _reduce_part(part: Any) -> Any:
    """What functions and classes are made of, and pickle does not know."""
    if isinstance(part, types.ModuleType):
        return importlib.import_module, (part.__name__,)
    if isinstance(part, types.CodeType):
        return marshal.loads, (marshal.dumps(part),)
    if isinstance(part, types.CellType):
        return _reduce_cell(part)
    if isinstance(part, types.MappingProxyType):
        return _make_read_only, (dict(part),)
    if isinstance(part, (classmethod, staticmethod)):
        return type(part), (part.__func__,)
    if type(part) is property:
        return property, (part.fget, part.fset, part.fdel, part.__doc__)
    if type(part) is functools.cached_property:
        return _make_cached_property, (part.func, part.attrname)
    if type(part) is _CACHED_FUNCTION and not _is_importable(part):
        return _make_cached, (part.__wrapped__, part.cache_parameters())
    if type(part) is TypeVar and not _is_importable(part):
        return TypeVar, (part.__name__,)
    if id(part) in _MARKERS:
        return getattr, (dataclasses, _MARKERS[id(part)])
    return NotImplemented


class _Pickler(pickle.Pickler):
    def __init__(self, file: IO[bytes], to_caller: bool) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._to_caller = to_caller
        # Functions that share their globals here share them in the job.
        self._namespaces: dict[int, Namespace] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.FunctionType):
            return NotImplemented if _is_importable(value) else self._reduce_function(value)
        if isinstance(value, type):
            if self._to_caller and value in _received:
                return _known_class, (_tokens[value],)
            by_name = value.__module__ == "builtins" or _is_importable(value)
            return NotImplemented if by_name else _reduce_class(value)
        return _reduce_part(value)

    def _reduce_function(self, function: types.FunctionType) -> Any:
        code, namespace = function.__code__, function.__globals__
        name = namespace.get("__name__", "__main__")
        home: Any = sys.modules.get(name)
        used: Namespace = {}
        if name == "__main__" or getattr(home, "__dict__", None) is not namespace:
            home = self._namespaces.setdefault(id(namespace), {"__name__": name})
            used = {key: namespace[key] for key in _global_names(code) if key in namespace}
        attributes = {key: getattr(function, key) for key in _FUNCTION_ATTRIBUTES}
        state = (used, attributes | vars(function), _submodules(code, used))
        return _make_function, (code, home, function.__closure__), state, None, None, _fill_function
