"""A quick, seeded run for crashes. The benchmark with the same inputs looks for slow ones."""

import random

import pytest

from bench.fuzzing import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_no_input_crashes_a_reader(name):
    target, dice, crashes = TARGETS[name], random.Random(1), []
    for _ in range(600):
        text = dice.choice(target.frames).replace("@@", "".join(dice.choices(target.pieces, k=dice.randint(1, 14))))
        try:
            target.read(text)
        except Exception as error:
            crashes.append((text, error))
    assert crashes == []
