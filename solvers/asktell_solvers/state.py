"""Turns a solver into plain arrays, numbers, strings, lists and dicts, and back."""

import importlib
from collections import deque
from collections.abc import Iterable
from itertools import accumulate, chain, count, pairwise
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

_SCALARS = {type(None), bool, int, float, str, bytes, range}
_PLAIN = (*_SCALARS, np.ndarray)
_MANY = 4


class Stateful:
    """An object whose instance attributes are its whole state.

    Attributes may be numbers, strings, arrays, generators, other `Stateful` objects, and lists,
    tuples, sets, deques and dicts of those. Generators and `Stateful` objects may be shared
    between owners. Arrays and containers are saved by value, so nothing may rely on two
    attributes being views of one buffer.
    """

    classes: ClassVar[dict[str, type["Stateful"]]] = {}

    def __init_subclass__(cls) -> None:
        Stateful.classes[_class_name(cls)] = cls


def _class_name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def save(root: Stateful) -> Any:
    """Describe `root` in plain data, which shares its arrays with `root`."""
    return _Saver().one(root)


def restore(saved: Any) -> Any:
    """Rebuild what `save` described. Only `Stateful` classes are made, and no code is loaded
    from outside this package."""
    return _Restorer().build(saved)


class _Saver:
    """One pass over a state, which numbers the objects as it meets them."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}

    def one(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return {"scalar": np.asarray(value)}
        if isinstance(value, _PLAIN):
            return value
        if isinstance(value, list):
            return self.many(value)
        if isinstance(value, tuple | set):
            return {type(value).__name__: self.many(value)}
        if isinstance(value, deque):
            return {"deque": [self.many(value), value.maxlen]}
        if isinstance(value, dict):
            return {"dict": [self.many(value), self.many(value.values())]}
        if id(value) in self._numbers:
            return {"shared": self._numbers[id(value)]}
        self._numbers[id(value)] = len(self._numbers)
        if isinstance(value, np.random.Generator):
            state = dict(value.bit_generator.state)
            # PCG64's words have 128 bits, more than most formats hold in a number.
            state["state"] = {name: hex(word) for name, word in state["state"].items()}
            return {"generator": state}
        if isinstance(value, Stateful):
            fields = {name: self.one(item) for name, item in vars(value).items()}
            return {"object": [_class_name(type(value)), fields]}
        raise TypeError(f"cannot save a {type(value).__name__} as solver state")

    def many(self, values: Iterable[Any]) -> Any:
        """What comes back as a list. A server waits for this, so items that are alike are saved by
        columns, at a cost that hardly depends on their number."""
        items = list(values)
        kinds = set(map(type, items))
        if kinds <= _SCALARS:
            return items
        if len(items) >= _MANY and len(kinds) == 1 and (packed := self._alike(items, *kinds)):
            return packed
        return list(map(self.one, items))

    def _alike(self, items: list[Any], kind: type) -> Any:
        if kind is list:
            return {"lists": [self.many(chain.from_iterable(items)), [*map(len, items)]]}
        if kind is dict:
            return {"dicts": [self.many(map(list, items)), self.many([*d.values()] for d in items)]}
        if kind is tuple and len(set(map(len, items))) == 1 and items[0]:
            return {"tuples": [*map(self.many, zip(*items, strict=True))]}
        if kind is np.ndarray and _can_be_joined(items):
            return {"arrays": [np.concatenate(items), [*map(len, items)]]}
        if issubclass(kind, Stateful) and len(set(map(tuple, map(vars, items)))) == 1:
            numbers = self._numbers
            new = {id(item): vars(item) for item in items if id(item) not in numbers}
            numbers.update(zip(new, count(len(numbers))))
            places = [*map(numbers.get, map(id, items))]
            columns = zip(*map(dict.values, new.values()), strict=True)
            fields = dict(zip(vars(items[0]), map(self.many, columns), strict=False))
            return {"objects": [_class_name(kind), fields, len(new), places]}
        return None


def _can_be_joined(arrays: list[np.ndarray]) -> bool:
    """Whether they are stacks of the same rows. Those in Fortran's order would lose it."""
    forms = set(map(attrgetter("dtype", "shape", "flags.fnc"), arrays))
    rows = {(dtype, shape[1:], bool(shape) and not fortran) for dtype, shape, fortran in forms}
    return len(rows) == 1 and rows.pop()[-1]


class _Restorer:
    """One pass over saved data, which meets the objects in the order of their numbers."""

    def __init__(self) -> None:
        self._shared: list[Any] = []

    def build(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.build, value))
        if isinstance(value, np.ndarray):
            return value.copy(order="K")
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        match kind:
            case "scalar":
                return content[()]
            case "tuple":
                return tuple(self.build(content))
            case "set":
                return set(self.build(content))
            case "deque":
                return deque(self.build(content[0]), content[1])
            case "dict":
                return _dict(*self.build(content))
            case "shared":
                return self._shared[content]
            case "generator":
                generator = np.random.default_rng(0)
                words = {name: int(word, 16) for name, word in content["state"].items()}
                generator.bit_generator.state = {**content, "state": words}
                self._shared.append(generator)
                return generator
            case "object":
                name, fields = content
                (instance,) = self._new(name, 1)
                vars(instance).update({field: self.build(item) for field, item in fields.items()})
                return instance
            case _:
                return self._alike(kind, content)

    def _alike(self, kind: str, content: Any) -> list[Any]:
        match kind:
            case "lists":
                return _split(*self.build(content))
            case "dicts":
                return list(map(_dict, *self.build(content)))
            case "tuples":
                return list(zip(*self.build(content), strict=True))
            case "arrays":
                return [part.copy() for part in _split(*content)]
            case _:
                name, fields, new, places = content
                instances = self._new(name, new)
                for field, column in fields.items():
                    for instance, item in zip(instances, self.build(column), strict=True):
                        vars(instance)[field] = item
                return [self._shared[place] for place in places]

    def _new(self, name: str, number: int) -> list[Stateful]:
        if name.startswith(f"{__package__}."):
            importlib.import_module(name.partition(":")[0])
        instances = [object.__new__(Stateful.classes[name]) for _ in range(number)]
        self._shared += instances
        return instances


def _dict(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    return dict(zip(keys, values, strict=True))


def _split(joined: Any, lengths: list[int]) -> list[Any]:
    return [joined[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]
