import random

import pytest

from feedmill.text.passages import MAX_PASSAGE_CHARS, passage_spans

SENTENCE = "On 28. May, Dr. Lee of the U.S. Navy saw the tide turn at 4.15 in the morning."
TABLE = "\n".join(f"| Line {number}. East | {number} minutes |" for number in range(25))
CODE = "\n\n".join(f"def tide_{number}():\n    return {number}" for number in range(20))


def cut(text, is_markdown=False):
    return [(text[start:end], heading) for start, end, heading in passage_spans(text, is_markdown=is_markdown)]


@pytest.mark.parametrize("is_markdown", [False, True])
def test_passages_are_short_and_together_hold_the_whole_text(is_markdown):
    chance = random.Random(1)
    parts = [
        SENTENCE,
        TABLE,
        CODE,
        "```",
        "\n",
        "\n\n",
        "\n\n",
        " ",
        "## Tides",
        "Fares",
        "x" * 1300,
        "潮が満ちた。" * 150,
    ]
    for _ in range(300):
        text = "".join(chance.choices(parts, k=chance.randrange(15)))
        passages = [passage for passage, _ in cut(text, is_markdown)]
        assert all(0 < len(passage) <= MAX_PASSAGE_CHARS for passage in passages)
        assert "".join("".join(passages).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("sentence", "gap"),
    [(SENTENCE, " "), (SENTENCE.replace("the ", "the\n"), " "), ("「潮が、満ちた。」", ""), ("ज्वार आ गया।", " ")],
)
def test_a_long_paragraph_is_cut_between_sentences(sentence, gap):
    passages = cut(gap.join([sentence] * 200))
    assert len(passages) > 1
    assert not any(passage.replace(sentence, "").strip() for passage, _ in passages)


@pytest.mark.parametrize(
    ("block", "is_markdown"), [(TABLE, True), (TABLE, False), (f"```python\n{CODE}\n```", True), (CODE, False)]
)
def test_a_table_or_code_stays_together(block, is_markdown):
    text = f"{' '.join([SENTENCE] * 10)}\n\n{block}\n\n{SENTENCE}"
    assert any(block in passage for passage, _ in cut(text, is_markdown))


@pytest.mark.parametrize(("mark", "is_markdown"), [("## ", True), ("", False)])
def test_a_passage_has_the_heading_above_it(mark, is_markdown):
    short, long = (" ".join([SENTENCE] * count) for count in (5, 15))
    passages = cut(f"{short}\n\n{mark}What the fares will be\n\n{long}\n\n{mark}Routes\n\n{short}", is_markdown)
    assert [heading for _, heading in passages][:3] == ["", "What the fares will be", "What the fares will be"]
    assert all(passage.endswith(SENTENCE) for passage, _ in passages)


def test_a_comment_in_code_is_no_heading():
    assert [heading for _, heading in cut("```\na = 1\n\n# Tides\n\nb = 2\n```", True)] == [""]
