import random
import subprocess
import sys

import pytest

from feedmill.text.language import language_of

TEXTS = {
    "en": "The council voted on Tuesday to build a new bridge over the river, and the work will begin in spring. ",
    "de": "Der Stadtrat hat am Dienstag beschlossen, eine neue Brücke über den Fluss zu bauen, die im Herbst öffnet. ",
    "fr": "Le conseil municipal a décidé mardi de construire un nouveau pont, et les travaux commenceront en mars. ",
    "es": "El ayuntamiento decidió el martes construir un nuevo puente sobre el río, y las obras empezarán en mayo. ",
    "ru": "Городской совет во вторник решил построить новый мост через реку, и работы должны начаться весной. ",
    "ar": "قرر مجلس المدينة يوم الثلاثاء بناء جسر جديد فوق النهر، ومن المتوقع أن تبدأ الأعمال في فصل الربيع المقبل. ",
    "zh": "市議會星期二決定在河上興建一座新橋，工程預計明年春天開始，並且使用 Python 計算費用。",
    "ja": "市議会は火曜日、川に新しい橋を架けることを決めた。工事は来年の春に始まる予定だ。",
    "ko": "시의회는 화요일에 강 위에 새 다리를 건설하기로 결정했으며 공사는 내년 봄에 시작될 예정이다. ",
    "el": "Το δημοτικό συμβούλιο αποφάσισε την Τρίτη να χτίσει μια νέα γέφυρα, και τα έργα θα αρχίσουν την άνοιξη. ",
}
CODE = "for bridge in all_the_bridges:\n    print(bridge.name, 'should open with the other works in spring')\n" * 20


@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.parametrize("times", [1, 50])
def test_a_text_tells_its_language(language, times):
    assert language_of(TEXTS[language] * times) == language


@pytest.mark.parametrize("code", [f"```python\n{CODE}```", CODE, "https://example.org/the/new/bridge/over/it " * 30])
def test_code_and_addresses_are_not_english(code):
    assert language_of(f"{TEXTS['de'] * 2}\n\n{code}\n") == "de"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Die Hard",
        "12.5 | 17.0 | 3.1\n" * 100,
        TEXTS["en"] * 10 + TEXTS["fr"] * 10,
        "Градско веће је у уторак одлучило да изгради нови мост преко реке, а радови ће почети већ на пролеће. " * 3,
        "Borgarráð ákvað á þriðjudag að byggja nýja brú yfir ána og framkvæmdir eiga að hefjast í vor. " * 3,
    ],
    ids=["empty", "short", "figures", "mixed", "Serbian", "Icelandic"],
)
def test_a_doubtful_text_has_no_language(text):
    assert language_of(text) is None


def test_any_text_gets_the_same_answer_each_time():
    chance = random.Random(1)
    words = [*(TEXTS["es"] + TEXTS["fr"] + TEXTS["en"]).split(), "\ud800", "\x00", "ǅǆ", "`", "ꙮ"]
    texts = [" ".join(chance.choices(words, k=25)) for _ in range(100)]
    assert list(map(language_of, texts)) == list(map(language_of, texts))


def test_the_library_is_loaded_only_for_a_text_that_needs_it():
    program = f"import sys; from feedmill.text.language import *; language_of({TEXTS['ko']!a}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "langdetect" not in loaded
