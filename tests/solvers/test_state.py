from collections import deque

import numpy as np
import pytest

from asktell_solvers.state import Stateful, restore, save


class Holder(Stateful):
    def __init__(self, **attributes):
        vars(self).update(attributes)


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -7,
        1e-320,
        "é",
        b"\0",
        np.float64(0.1),
        np.int32(3),
        np.True_,
        [1, (2, [3])],
        {4},
        deque([1, 2], maxlen=2),
        {"object": 1, (1, b"k"): {"shared": 0}},
        np.arange(6).reshape(2, 3),
        np.empty((0, 2)),
        [[], [1], [2, "b"], [(3,)], [[4.0]]],
        [(1, "a"), (2, None), (3, [4]), (4, {5: 6})],
        [(), (), (), ()],
        [(1,), (1, 2), (3,), (4,)],
        [{}, {"a": 1}, {"b": np.int8(2), "a": 3}, {(1, 2): None}],
        {number: np.full((number, 2), number) for number in range(5)},
        [np.ones(2), np.ones(2), np.ones(2), np.ones(2, np.int32)],
        [np.array(1.0)] * 4,
    ],
    ids=repr,
)
def test_values_come_back_with_their_types(value):
    back = restore(save(Holder(value=value))).value
    assert type(back) is type(value)
    assert repr(back) == repr(value)


def test_arrays_are_copied_with_their_layout_which_blas_results_depend_on():
    array = np.asfortranarray(np.ones((2, 3)))
    back = restore(save(Holder(array=array, many=[array] * 9, rows=[*array] * 9)))
    assert all(each.flags.f_contiguous for each in [back.array, *back.many])
    assert all(each.flags.owndata for each in [back.array, *back.many, *back.rows])


def test_a_generator_goes_on_where_it_was_even_within_a_word():
    rng = np.random.default_rng(5)
    rng.integers(10, dtype=np.uint32)
    back = restore(save(Holder(rng=rng))).rng
    assert np.array_equal(*(each.integers(2**32, size=5, dtype=np.uint32) for each in (rng, back)))


def test_sharing_and_cycles_survive():
    rng = np.random.default_rng(0)
    root = Holder(rng=rng, child=Holder(rng=rng))
    root.child.parent = root
    back = restore(save(root))
    assert back.child.rng is back.rng
    assert back.child.parent is back


def test_they_also_survive_among_many_objects_of_one_class():
    first, *others = (Holder(number=number, friend=None) for number in range(9))
    for each in others:
        each.friend = others[each.number % 8]
    root = Holder(first=first, many=[*others, first, *others], again=others, last=Holder(it=first))
    back = restore(save(root))
    assert [each.number for each in back.many] == [*range(1, 9), *range(9)]
    assert back.many[8] is back.first is back.last.it and back.many[:8] == back.again
    assert [each.friend for each in back.again] == [*back.again[1:], back.again[0]]


def test_other_objects_are_refused_on_saving():
    with pytest.raises(TypeError, match="cannot save a function"):
        save(Holder(value=lambda: 0))


def test_only_stateful_classes_are_made_on_restoring():
    with pytest.raises(KeyError):
        restore({"object": ["pathlib:Path", {}]})
