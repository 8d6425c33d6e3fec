from hypothesis import given
from hypothesis import strategies as st

from feedmill.text.plain import cut

PROSE = st.lists(st.sampled_from(["word", "x" * 30, " ", ". ", "\n", "\n\n", "。", "3.14"])).map("".join)


@given(PROSE, st.integers(1, 120))
def test_a_cut_is_a_prefix_within_the_limit_that_drops_at_most_40_percent(text, limit):
    excerpt = cut(text, limit)
    assert text.startswith(excerpt)
    assert len(excerpt) <= limit
    assert len(excerpt) >= len(text[: int(limit * 0.6)].rstrip())
    assert (excerpt == text) == (len(text) <= limit)


def test_a_point_within_a_number_ends_no_sentence():
    assert cut("It measured just about 3.14 metres", 25) == "It measured just about"


def test_scripts_without_spaces_are_cut_at_a_sentence():
    assert cut("港の潮見表が公開されました。三年分あります。", 18) == "港の潮見表が公開されました。"
