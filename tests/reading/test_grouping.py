"""Reports of one event are one story, and events that only look alike are not. All these texts are made up."""

from datetime import timedelta

import pytest

from feedmill import times
from support.command import sql, titles_in
from support.writing import paragraphs

FERRY = [
    (
        "Ferry Solveig runs aground off Bergen, 214 rescued",
        "The ferry Solveig ran aground off Bergen on Tuesday, and the coast guard rescued all 214 passengers. Captain "
        "Ingrid Dahl said that the engines had failed in a storm. The owner, Fjordway, has promised an inquiry. Tugs "
        "will try to free the vessel at high water.",
    ),
    (
        "Passengers rescued from grounded ferry near Bergen",
        "All 214 passengers were rescued on Tuesday after the Solveig, a ferry of Fjordway, ran aground near Bergen. "
        "Its engines failed during a storm, according to Ingrid Dahl, the captain. Nobody was hurt.",
    ),
    (
        "Storm drives the Solveig aground",
        "Coast guard boats took 214 passengers off the ferry Solveig near Bergen on Tuesday. A storm drove it aground "
        "when its engines failed, Fjordway said.",
    ),
]
ONE_EVENT = {
    "English": FERRY[:2],
    "German": [
        (
            "Fähre Solveig vor Bergen auf Grund gelaufen",
            "Die Fähre Solveig ist am Dienstag vor Bergen auf Grund gelaufen. Die Küstenwache rettete alle 214 "
            "Passagiere. Nach Angaben der Reederei Fjordway waren im Sturm die Maschinen ausgefallen.",
        ),
        (
            "214 Passagiere von havarierter Fähre gerettet",
            "Vor Bergen hat die Küstenwache am Dienstag 214 Passagiere von der Fähre Solveig geholt. Das Schiff der "
            "Reederei Fjordway lief bei Sturm auf Grund, weil seine Maschinen versagten. Verletzt wurde niemand.",
        ),
    ],
    "Russian": [
        (
            "Паром «Сольвейг» сел на мель у Бергена",
            "Во вторник паром Сольвейг сел на мель недалеко от Бергена. Береговая охрана спасла всех 214 пассажиров. "
            "В компании Фьордвей сообщили, что во время шторма отказали двигатели.",
        ),
        (
            "У Бергена с парома спасли 214 пассажиров",
            "Спасатели береговой охраны во вторник сняли 214 пассажиров с парома Сольвейг, который шторм выбросил на "
            "мель возле Бергена. По данным компании Фьордвей, у судна отказал двигатель.",
        ),
    ],
    "Chinese": [
        (
            "渡轮海星号在舟山附近搁浅 214名乘客获救",
            "周二上午，渡轮海星号在舟山附近海域搁浅，海警救出全部214名乘客。船长陈立明表示，发动机在风暴中发生故障。"
            "东海航运公司承诺展开调查。",
        ),
        (
            "舟山一渡轮搁浅，乘客全部获救",
            "东海航运公司的渡轮海星号周二因发动机故障在舟山海域搁浅。据船长陈立明介绍，船上214名乘客已被海警转移，无人受伤。",
        ),
    ],
    "Japanese": [
        (
            "フェリー「しおかぜ」が長崎沖で座礁、乗客214人を救助",
            "12日午前、長崎県の沖合でフェリーが座礁し、海上保安庁が乗客214人全員を救助した。運航会社の西海汽船によると、"
            "強風の中でエンジンが故障したという。",
        ),
        (
            "長崎でフェリー座礁 けが人なし",
            "西海汽船のフェリーが12日、エンジンの故障により長崎県沖で座礁した。乗客214人は海上保安庁の巡視船に救助され、"
            "けが人はいなかった。",
        ),
    ],
}
# A headline, a text, and what each of two events puts in their gaps.
TWO_EVENTS = {
    "releases": (
        "Quillbase {0} released",
        "The Quillbase Foundation has released Quillbase {0}, which follows {1}. The database gains faster indexes, "
        "and packages for Debian, Fedora and Windows are available from the download page.",
        [("4.2.1", "4.2.0"), ("4.2.2", "4.2.1")],
    ),
    "releases by whole numbers": (
        "Lantern {0} is out",
        "The browser Lantern {0} from Wick Software replaces version {1} today. It brings security fixes and faster "
        "graphics on Linux, Android and Windows, the developers announced.",
        [(133, 132), (134, 133)],
    ),
    "weather": (
        "Weather for Bergen and the coast",
        "The forecast for {0}: showers across Bergen, Voss and Hardanger, with westerly winds along the coast. The "
        "Weather Institute expects brighter spells towards evening.",
        [("Monday",), ("Tuesday",)],
    ),
    "weather by its figures": (
        "Today's weather in Bergen",
        "Temperatures in Bergen will reach {0} degrees today, with showers across Voss and Hardanger and westerly "
        "winds along the coast. The Weather Institute expects brighter spells towards evening.",
        [(12,), (17,)],
    ),
    "weather in French": (
        "La météo à Marseille et en Provence",
        "Les prévisions pour {0} annoncent des averses sur Marseille, Toulon et la Provence, avec un mistral soutenu "
        "sur le littoral. Quelques éclaircies reviendront dans la soirée.",
        [("lundi",), ("mardi",)],
    ),
    "newsletters": (
        "Harbour Weekly, issue {0}",
        "Welcome to issue {0} of Harbour Weekly, the newsletter about shipping in Norway and Denmark. Your editor "
        "Ingrid Dahl has gathered this week's stories, vacancies and events.",
        [(87,), (88,)],
    ),
    "matches": (
        "Brann beat {0} at home",
        "Two goals by Erik Lunde gave Brann a victory over {0} in Bergen. Their coach, Kari Moen, praised the defence "
        "after a result that keeps them second in the Premier Division.",
        [("Molde",), ("Viking",)],
    ),
    "matches by their scores": (
        "Brann beat Molde again",
        "Goals by Erik Lunde gave Brann a {0} victory over Molde in Bergen. Their coach, Kari Moen, praised the "
        "defence after a result that keeps them second in the Premier Division.",
        [("2-1",), ("3-0",)],
    ),
    "quakes": (
        "Earthquake shakes Crete",
        "An earthquake of magnitude {0} shook the island of Crete, the Athens Observatory said. It was felt in "
        "Heraklion and Chania, and there were no immediate reports of damage or injuries.",
        [("5.1",), ("6.3",)],
    ),
    "releases in Chinese": (
        "青松数据库{0}正式发布",
        "青松基金会今天发布了青松数据库{0}版本，索引速度明显提升，并修复多个安全漏洞。用户可以从官方网站下载安装包。",
        [("4.2.1",), ("4.2.2",)],
    ),
    "weather in Chinese": (
        "上海天气预报",
        "上海中心气象台预计，{0}全市多云转阵雨，沿海地区风力较大，早晚温差明显，市民出门请携带雨具。",
        [("周一",), ("周二",)],
    ),
    "newsletters in Chinese": (
        "港口周刊第{0}期",
        "欢迎阅读港口周刊第{0}期。这里记录每周值得分享的航运新闻、招聘信息和行业活动，欢迎读者投稿。",
        [(87,), (88,)],
    ),
    "matches in Chinese": (
        "中超联赛上海申花主场战胜{0}",
        "中超联赛昨晚继续进行，上海申花主场战胜{0}，前锋王磊梅开二度。主教练赛后称赞球队防守出色，积分榜排名第二。",
        [("北京国安",), ("山东泰山",)],
    ),
    "quakes in Japanese": (
        "石川県能登地方で地震",
        "気象庁によると、石川県能登地方を震源とする地震があった。マグニチュードは{0}と推定される。津波の心配はない。",
        [("５．１",), ("６．３",)],
    ),
}


def stories(feedmill, *flags):
    return feedmill("digest", "--json", *flags).json["stories"]


def add(shelf, reports):
    return [shelf.add(*report, feed=f"Paper{number}") for number, report in enumerate(reports)]


def test_the_best_report_gives_the_excerpt_and_the_others_their_headlines(feedmill, shelf):
    best, *others = add(shelf, FERRY)
    copy = shelf.add(*FERRY[0], feed="Mill")
    digest = feedmill("digest", "--json").json
    [story] = digest["stories"]
    assert story["ids"] == [best, copy]
    assert [list(each) for each in story["related"]] == [["id", "key", "title", "url"]] * 2
    assert [each["id"] for each in story["related"]] == others
    assert f"\n- related: {FERRY[1][0]} (https://paper1.example/2), id 2\n" in digest["markdown"]
    assert [text in digest["markdown"] for _, text in FERRY] == [True, False, False]


@pytest.mark.parametrize("language", ONE_EVENT)
def test_reports_of_one_event_are_one_story(feedmill, shelf, language):
    add(shelf, ONE_EVENT[language])
    assert [len(each["related"]) for each in stories(feedmill)] == [1]


@pytest.mark.parametrize("kind", TWO_EVENTS)
def test_events_that_differ_in_one_fact_stay_apart(feedmill, shelf, kind):
    title, text, events = TWO_EVENTS[kind]
    # Each is in its own words, or it would be a copy.
    reports = [(title.format(*facts), text.format(*facts)) for facts in [*events, events[0]]]
    first, second, again = add(
        shelf, [(title, text.replace("。", f"{mark}。").replace(".\x20", f" {mark}. ")[:-1] + f" {mark}.")
                for (title, text), mark in zip(reports, "abc", strict=True)]
    )  # fmt: skip
    found = [{each["id"], *(other["id"] for other in each["related"])} for each in stories(feedmill)]
    assert sorted(found, key=len) == [{second}, {first, again}]


def test_one_publishers_reports_stay_apart(feedmill, shelf):
    shelf.add(*FERRY[0], feed="News", url="https://news.paper.example/1")
    shelf.add(*FERRY[1], feed="Local", url="https://local.paper.example/2")
    assert len(stories(feedmill)) == 2


def test_one_feed_may_bring_the_pages_of_several_publishers(feedmill, shelf):
    for number, report in enumerate(FERRY):
        shelf.add(*report, url=f"https://paper{number}.example/ferry")
    sql("UPDATE entry_content SET final_url = (SELECT url FROM entries WHERE id = entry_id)")
    assert len(stories(feedmill)) == 1


@pytest.mark.parametrize(("days", "count"), [(2, 1), (5, 2)])
def test_reports_are_one_story_only_within_a_few_days(feedmill, shelf, days, count):
    for entry_id, age in zip(add(shelf, FERRY[:2]), [0, days], strict=True):
        sql("UPDATE entries SET published_at = ? WHERE id = ?", times.stamp(times.now() - timedelta(age)), entry_id)
    assert len(stories(feedmill)) == count


def test_a_report_of_two_events_does_not_join_them(feedmill, shelf):
    title, text, _ = TWO_EVENTS["quakes"]
    quake = title, text.format(5.1)
    both = f"{FERRY[2][0]}; {title}", f"{quake[1].replace('shook', 'hit')} {FERRY[2][1]}"
    ferry_id, quake_id, _ = add(shelf, [FERRY[1], quake, both])
    found = [{each["id"], *(other["id"] for other in each["related"])} for each in stories(feedmill)]
    assert sorted(map(len, found)) == [1, 2]
    assert not any({ferry_id, quake_id} <= each for each in found)


def test_other_entries_do_not_change_a_story(feedmill, shelf):
    ids = add(shelf, FERRY)
    for number in range(40):
        shelf.add(f"Ferry notes {number}", f"The ferry left Bergen. {paragraphs(number)[0]}", feed=f"Blog{number % 7}")
    found = [each for each in stories(feedmill, "--max-tokens", 100_000) if each["related"]]
    assert [[each["id"], *(other["id"] for other in each["related"])] for each in found] == [ids]


def test_related_headlines_keep_to_the_budget_and_do_not_crowd_out_their_story(feedmill, shelf):
    add(shelf, FERRY)
    for budget in range(60, 260, 20):
        assert len(feedmill("digest", "--max-tokens", budget).out) <= budget * 4
    digest = feedmill("digest", "--max-tokens", 80, "--excerpt-chars", 0).out
    assert "- related: 1 more report, for which there is no room\n" in digest


def test_related_reports_count_as_told_but_a_later_one_is_news(feedmill, shelf):
    add(shelf, FERRY[:2])
    assert len(stories(feedmill, "--since", "last")) == 1
    assert stories(feedmill, "--since", "last") == []
    shelf.add(*FERRY[1], feed="Mill")
    shelf.add(*FERRY[2], feed="Quay")
    assert titles_in(feedmill("digest", "--since", "last").out) == [FERRY[2][0]]


def test_a_correction_of_a_related_report_shows_its_text(feedmill, shelf):
    _, related = add(shelf, FERRY[1:])
    stories(feedmill, "--since", "last")
    shelf.add(*FERRY[0], feed="Mill")
    sql("UPDATE entry_content SET revision = 2, revision_at = fetched_at WHERE entry_id = ?", related)
    assert FERRY[2][1] in feedmill("digest", "--since", "last").out
