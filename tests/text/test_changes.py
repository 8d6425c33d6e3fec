import random

import pytest

from feedmill.text.changes import changed_words, is_edited

STORY = (
    "Ferry hits the harbour wall\n\nThe morning ferry struck the harbour wall, and passengers were thrown about.\n\n"
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("12 comments", "1,305 comments"),
        ("No comments", "One comment"),
        ("", "3 comments"),
        ("Posted 3 hours ago by Ann Reed.", "Posted a day ago by Ann Reed."),
        ("By Ann Reed · 5m ago · 20 views", "By Ann Reed · 2h ago · 1.2k views"),
        ("Nobody was badly hurt. Updated 3 hours ago.", "Nobody was badly hurt. Updated 4 hours ago."),
        ("Join the discussion: 12 comments so far.", "Join the discussion: 13 comments so far."),
        ("Points: 12\n# Comments: 3", "Points: 40\n# Comments: 9"),
        ("vor 3 Stunden", "vor einem Tag"),
        ("3時間前", "5時間前"),
        ("Last updated: 2026-03-01 10:00", "Last updated: 2026-03-02 11:30"),
        ("Advertisement: warm socks for sailors", "Sponsored: a better mattress"),
        ("Try our mattress free for 100 nights.", "Shop the winter sale at Woolly Socks!"),
        ("Try Brand A today and save 20%!", "Try Brand B today and save 30%!"),
        ("Passen\xadgers waited.", "Passengers waited."),
        ("[The report](https://a.example/r?sig=1)", "[The report](https://a.example/r?sig=2)"),
    ],
)
def test_noise_is_no_edit(old, new):
    assert not is_edited(STORY + old, STORY + new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("12 injured", "21 injured"),
        ("Updated: 12 injured", "Updated: 21 injured"),
        ("The council received 120 comments on the plan.", "The council received 210 comments on the plan."),
        ("The wall was rebuilt 3 years ago.", "The wall was rebuilt 5 years ago."),
        ("Dow falls 120 points", "Dow falls 210 points"),
        ("Tickets cost $12, so book early.", "Tickets cost $21, so book early."),
        ("The bridge stays closed.", "Officials reopened the crossing on Monday."),
        ("Passengers get a free ferry ticket.", "Passengers get no ferry ticket."),
        ("", "Correction: it was the evening ferry."),
        ("Ann Reed said so.", "Ann Read said so."),
        ("Shares in the company rose 5% on Monday.", "Shares in the company fell 5% on Monday."),
        ("Ann Reed signed the $5m deal.", "Bo Lund signed the $5m deal."),
        ("Police gave the order at noon.", "Police gave no order."),
        ("12 likely dead", "21 likely dead"),
        ("Channel loses 120 viewers", "Channel loses 210 viewers"),
        ("It was not her fault.", "It was her fault."),
        ("It fell by −0.3.", "It fell by 0.3."),
        ("[The report](https://a.example/wrong)", "[The report](https://a.example/right)"),
    ],
)
def test_a_changed_fact_is_an_edit(old, new):
    assert is_edited(STORY + old, STORY + new)


def test_the_pieces_of_a_change_make_up_both_versions():
    pick = random.Random(1)
    for _ in range(200):
        old, new = ("".join(pick.choices(["tide", "1.5", " ", "\n", "潮", "."], k=pick.randrange(12))) for _ in "ab")
        pieces = changed_words(old, new)
        assert ["".join(piece[side] for piece in pieces) for side in (0, 1)] == [old, new]
        assert all(was == now for was, now, is_same in pieces if is_same)
