import random

import pytest

from feedmill.text.folding import letters
from feedmill.text.plain import printable

CHARS = "aZ \n\t\x00\x1b\x7f\x85\x9b\xa0\xad\u2028\u202e\ud800\udc00\uffffé’ßİǆﬁΩж中😀\u0301"


@pytest.mark.parametrize("clean", [printable, letters])
def test_a_long_text_is_cleaned_as_each_of_its_characters_is(clean):
    pick = random.Random(0)
    for _ in range(300):
        text = "Plain words.\n" * pick.randrange(9) + "".join(pick.choices(CHARS, k=3))
        assert clean(text) == "".join(map(clean, text))


def test_only_what_could_steer_a_terminal_or_break_a_file_is_removed():
    assert [printable(f"a\n{char}") for char in "\x1b\x7f\x9b\u202e\ud800\uffff"] == ["a\n"] * 6
    assert [printable(f"a\n{char}") for char in "\r\x85\u2028\u2029"] == ["a\n\n"] * 4
    assert printable("a\n\t\xa0\xad中") == "a\n\t\xa0\xad中"
