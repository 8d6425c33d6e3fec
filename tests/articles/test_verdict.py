"""Wrong pages are refused by name, and real articles that look like them are not."""

import pytest

from support.pages import STORY, SUMMARY, TEXT, TITLE, URL, article, document, hints, paragraphs, read

CONSENT = [
    "Wir und unsere Partner speichern Informationen auf Ihrem Gerät und verarbeiten personenbezogene Daten.",
    "Mit Ihrer Zustimmung zeigen wir Werbung, messen deren Wirkung und entwickeln unsere Angebote weiter.",
    "Sie können Ihre Auswahl jederzeit in den Einstellungen ändern oder Ihre Einwilligung ganz widerrufen.",
    "Weitere Angaben zu den einzelnen Zwecken und Anbietern finden Sie in unserer Datenschutzerklärung.",
]
LOGIN = [
    "Cet espace est réservé à nos abonnés. Connectez-vous avec votre adresse électronique pour continuer.",
    "Vous n'avez pas encore de compte ? Découvrez nos offres à partir d'un euro par mois, sans engagement.",
    "Votre abonnement soutient une rédaction indépendante de cent journalistes, partout dans le monde.",
]
ROBOT = ["ご利用のネットワークから通常と異なる通信が検出されました。続行するには、下の確認を完了してください。" * 7]
MISSING = [
    "Lo sentimos, la página que buscas ya no existe o ha cambiado de dirección desde la última visita.",
    "Comprueba que la dirección esté bien escrita, o utiliza el buscador para encontrar lo que necesitas.",
    "Si crees que se trata de un fallo nuestro, escríbenos y lo revisaremos tan pronto como sea posible.",
]
SHELL = ["Для работы приложения необходимо включить сценарии в настройках браузера и обновить страницу. " * 4]
LONG_CONSENT = [f"Anbieter {n}: {line}" for n in range(12) for line in CONSENT]
PASSWORD = '<form><input name=user><input type="password"></form>'
WALLS = {
    "consent_wall": f'<div class="cookie-consent"><h1>Ihre Wahl</h1>{paragraphs(CONSENT)}</div>',
    "login_wall": f"<h1>Connexion</h1>{paragraphs(LOGIN)}{PASSWORD}",
    "bot_check": f'<h1>確認</h1>{paragraphs(ROBOT)}<div data-sitekey="k"></div>',
    "not_found": f"<h1>Error 404</h1>{paragraphs(MISSING)}",
    "javascript_shell": f"<div id=root></div><noscript>{paragraphs(SHELL)}</noscript>",
}
WITNESSES = {
    "summary": hints(),
    "title": hints(summary=""),
    "label": hints(summary="Comments"),
    "nothing": hints(title="", summary=""),
}
BLURB = "Thoughtful weekly dispatches covering whatever caught our imagination recently."
REWRITE = [
    f"Update {n}: sailings are suspended once more while divers inspect the rudder for damage." for n in range(8)
]


@pytest.mark.parametrize("cause", WALLS)
@pytest.mark.parametrize("told", WITNESSES)
@pytest.mark.parametrize("title", ["Harbour News", TITLE], ids=["own-title", "keeps-title"])
def test_a_wall_is_refused_by_name_in_any_language(cause, told, title):
    assert read(document(WALLS[cause], title), WITNESSES[told]).error == f"wrong_page:{cause}"


@pytest.mark.parametrize("lines", [CONSENT, LOGIN, ROBOT, MISSING, SHELL, LONG_CONSENT[:18]])
def test_a_short_page_that_shares_neither_title_nor_summary_is_refused(lines):
    assert read(document(paragraphs(lines))).error == "wrong_page:unrelated"


def test_a_notice_is_refused_on_the_title_alone():
    assert read(document(f"<h1>Vaya</h1>{paragraphs(MISSING)}"), hints(summary="")).error == "wrong_page:unrelated"


@pytest.mark.parametrize(
    "told",
    [hints(summary=""), hints(summary=TITLE), hints("New tax law hits car jobs", "")],
    ids=["no-summary", "title-again", "short-words"],
)
def test_any_title_of_a_few_words_refutes_a_notice(told):
    assert read(document(paragraphs(CONSENT)), told).error == "wrong_page:unrelated"


def test_a_longer_page_takes_a_title_that_says_more():
    page = document(paragraphs(LONG_CONSENT[:18]))
    assert read(page, hints(summary="")).error == "wrong_page:unrelated"
    assert read(page, hints("Ferry is back", "")).text == "\n\n".join(LONG_CONSENT[:18])


@pytest.mark.parametrize("told", [hints("Le bac quitte son espace"), hints("Grand espace vendu après enquête", "")])
def test_one_word_of_the_title_found_once_does_not_vouch_for_a_page(told):
    assert read(document(paragraphs(LOGIN)), told).error == "wrong_page:unrelated"


@pytest.mark.parametrize("told", [hints("Our island is glad", BLURB), hints("Farmers greet boat", "")])
def test_one_word_is_enough_if_it_recurs_or_the_feed_says_little_else(told):
    assert read(document(paragraphs(STORY)), told).text == TEXT


def test_a_notice_is_refused_though_the_head_keeps_the_title():
    assert read(document(f"<h1>Vaya</h1>{paragraphs(MISSING)}", TITLE)).error == "wrong_page:unrelated"


def test_a_link_to_the_entry_or_the_sites_name_does_not_vouch_for_a_page():
    page = document(f'<h1>Harbour News</h1><h3><a href="{URL}">{TITLE}</a></h3>{paragraphs(MISSING)}')
    assert read(page, hints(title=f"{TITLE} | Harbour News")).error == "wrong_page:unrelated"


@pytest.mark.parametrize("wall", [f"{paragraphs(LOGIN)}{PASSWORD}", f"<div class=paywall>{paragraphs(LOGIN)}</div>"])
def test_a_login_wall_under_the_right_headline_is_refused(wall):
    assert read(article(wall)).error == "wrong_page:login_wall"


def test_a_long_wall_is_refused_by_its_box():
    assert read(document(f"<div id=gdpr>{paragraphs(LONG_CONSENT)}</div>")).error == "wrong_page:consent_wall"


def test_the_headers_can_name_a_bot_check():
    assert read(document(paragraphs(ROBOT)), is_challenge=True).error == "wrong_page:bot_check"


@pytest.mark.parametrize("path", ["/", "/en/", "/index.html", "/?from=gone", "/posts/"])
def test_a_redirect_home_is_refused_though_the_home_page_quotes_the_entry(path):
    home = document(f'<h1>Harbour News</h1><h2><a href="{URL}">{TITLE}</a></h2>{paragraphs([SUMMARY, *REWRITE * 5])}')
    assert read(home, url=f"https://www.harbour.example{path}").error == "wrong_page:home_page"


@pytest.mark.parametrize(
    ("url", "cause"),
    [("https://consent.example/ask", "consent_wall"), ("https://harbour.example/login?next=/ferry", "login_wall")],
)
def test_a_redirect_to_a_wall_is_refused_however_long_the_page(url, cause):
    assert read(document(paragraphs(LONG_CONSENT)), url=url).error == f"wrong_page:{cause}"


@pytest.mark.parametrize("url", ["https://harbour.example/", "https://harbour.example/login-free/ferry"])
def test_the_article_is_kept_wherever_a_redirect_ends(url):
    assert read(article(), url=url).text == TEXT


def test_a_short_link_may_lead_to_another_sites_home_page():
    told = hints("Show and tell: my boat timetable", "Comments", url="https://short.example/x1")
    assert read(article(), told, url="https://boats.example/").text == TEXT


@pytest.mark.parametrize("told", [hints("Why cookie banners fail", ""), hints("Cookie banners don't work", "Comments")])
def test_an_article_about_cookie_banners_is_kept(told):
    lines = ["We use cookies, says the banner. Accept all cookies, or manage your consent and privacy preferences."] * 4
    page = document(f'<div class="cookie-banners"><h1>Why cookie banners fail</h1>{paragraphs(lines)}</div>')
    assert read(page, told).text == "\n\n".join(lines)


def test_an_article_about_404_pages_is_kept():
    assert read(article(title="Our 404 page"), hints("Our 404 page", BLURB)).text == TEXT


@pytest.mark.parametrize(
    "told",
    [
        hints("Scottish boat finally fixed", "Comments", description='<a href="https://links.example/1">Comments</a>'),
        hints("Scottish boat finally fixed", f"Article URL: {URL} Comments URL: https://links.example/1 Points: 12"),
        hints("", ""),
    ],
    ids=["label", "links-and-counts", "nothing"],
)
def test_an_aggregators_reworded_entry_is_kept_but_unconfirmed(told):
    found = read(article(), told)
    assert (found.text, found.is_confirmed) == (TEXT, False)


def test_the_right_title_is_enough_when_the_summary_is_a_blurb():
    assert read(article(), hints(summary=BLURB)).is_confirmed


def test_the_right_headline_keeps_a_few_unrelated_lines_but_does_not_confirm_them():
    found = read(article(paragraphs(CONSENT)))
    assert (found.text, found.is_confirmed) == ("\n\n".join(CONSENT), False)


def test_a_title_that_only_the_head_has_keeps_the_page_but_does_not_confirm_it():
    found = read(document(paragraphs(STORY[1:]), TITLE), hints(summary=BLURB))
    assert (found.text, found.is_confirmed) == ("\n\n".join(STORY[1:]), False)


def test_the_summary_is_enough_when_the_headline_has_changed():
    assert read(article(title="Back at sea")).is_confirmed


def test_an_article_behind_an_overlay_or_beside_a_login_form_is_kept():
    assert read(article(after=f"{WALLS['consent_wall']}<aside>{PASSWORD}</aside>"), WITNESSES["nothing"]).text == TEXT


@pytest.mark.parametrize(
    ("title", "summary", "sentence"),
    [
        (
            "渡轮恢复运营",
            "停航十一周的海岛渡轮周一恢复运营",
            "经过维修，停航十一周的海岛渡轮于周一恢复运营，居民纷纷表示欢迎。",
        ),
        (
            "フェリー再開",
            "離島航路が十一週間ぶりに運航を再開",
            "修理を終えた離島航路の船が、月曜日に十一週間ぶりに運航を再開した。",
        ),
        ("เรือกลับมาแล้ว", "เรือข้ามฟากกลับมาให้บริการ", "หลังซ่อมแซมนานสิบเอ็ดสัปดาห์เรือข้ามฟากกลับมาให้บริการอีกครั้ง"),
        ("नौका लौटी", "मरम्मत के बाद द्वीप की नौका सेवा शुरू", "लंबी मरम्मत के बाद द्वीप की नौका सेवा शुरू हो गई है।"),
    ],
    ids=["chinese", "japanese", "thai", "hindi"],
)
def test_words_are_matched_in_any_script(title, summary, sentence):
    told = hints(title, summary)
    assert read(document(paragraphs([sentence * 4] * 3)), told).is_confirmed
    assert read(document(paragraphs(ROBOT)), told).error == "wrong_page:unrelated"


@pytest.mark.parametrize("told", WITNESSES)
def test_a_long_wall_with_no_telling_markup_never_replaces_good_text(told):
    page, said = document(paragraphs(LONG_CONSENT), TITLE), WITNESSES[told]
    assert read(page, hints(said.title, said.summary, known_text=TEXT)).error == "wrong_page:unrelated"


@pytest.mark.parametrize(
    ("lines", "cause"), [(LOGIN, "unrelated"), ([*STORY[:2], *LOGIN], "teaser")], ids=["pitch", "opening"]
)
def test_a_stub_under_the_right_headline_never_replaces_good_text(lines, cause):
    known = "\n\n".join(STORY + REWRITE)
    assert read(article(paragraphs(lines)), hints(known_text=known)).error == f"wrong_page:{cause}"


@pytest.mark.parametrize("lines", [STORY + REWRITE, STORY[:4], REWRITE], ids=["extended", "trimmed", "rewritten"])
def test_an_edited_article_replaces_its_old_text(lines):
    assert read(article(paragraphs(lines)), hints(known_text=TEXT)).text == "\n\n".join(lines)


def test_an_edit_gets_through_when_the_feed_says_nothing():
    assert read(article(paragraphs(STORY[1:])), hints("", "", known_text=TEXT)).text == "\n\n".join(STORY[1:])


def test_the_article_replaces_a_wall_that_once_got_through():
    assert read(article(), hints(known_text="\n\n".join(LONG_CONSENT))).text == TEXT


def declared(title=TITLE, description=SUMMARY):
    return (
        f'<meta property="og:title" content="{title}"><meta name="description" content="{description}">'
        '<script type="application/ld+json">{"@type": "NewsArticle"}</script>'
    )


@pytest.mark.parametrize("told", [*WITNESSES.values(), hints("Scottish boat finally fixed", "")])
@pytest.mark.parametrize("box", ["paywall", "subscribe-content"])
def test_a_whole_article_in_a_box_named_for_subscribers_is_kept(told, box):
    found = read(article(f"<div class={box}>{paragraphs(STORY)}</div>", head=declared()), told)
    assert found.text == TEXT


@pytest.mark.parametrize("told", [hints(summary=BLURB), hints("", "")])
def test_a_paywalls_box_that_is_long_and_offers_nothing_holds_the_article(told):
    lines = STORY[1:] + REWRITE
    assert read(article(f"<div class=paywall>{paragraphs(lines)}</div>"), told).text == "\n\n".join(lines)


@pytest.mark.parametrize("told", WITNESSES)
def test_an_offer_under_the_articles_head_and_headline_is_refused(told):
    page = article(f"<div class=paywall>{paragraphs(LOGIN * 4)}<a href=/subscribe>Oui</a></div>", head=declared())
    assert read(page, WITNESSES[told]).error == "wrong_page:login_wall"


@pytest.mark.parametrize("told", WITNESSES)
def test_a_preview_is_its_real_opening_without_the_offer(told):
    gate = f"<div class=paywall>{paragraphs(LOGIN * 2)}<a href=/subscribe>Oui</a></div>"
    assert read(article(paragraphs(STORY[:3]) + gate), WITNESSES[told]).text == "\n\n".join(STORY[:3])


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (document(f"<h1>Página no encontrada</h1>{paragraphs(MISSING)}"), "not_found"),
        (document(f"<h1>Oops! That page can’t be found.</h1>{paragraphs(MISSING)}"), "not_found"),
        (document(f'<section class="error-404"><h1>Vaya</h1>{paragraphs(MISSING)}</section>'), "not_found"),
        (document(paragraphs(ROBOT), "Just a moment..."), "bot_check"),
        (document(f"<h1>Sign in to continue</h1>{paragraphs(LOGIN)}"), "login_wall"),
        (document(f"<h1>We value your privacy</h1>{paragraphs(CONSENT)}"), "consent_wall"),
        (document(paragraphs([f"Cookies: {line}" for line in CONSENT]) + "<button>Ja</button>"), "consent_wall"),
        (document(f"<h1>Ihre Wahl</h1>{paragraphs(CONSENT)}", head=declared()), "unrelated"),
    ],
)
@pytest.mark.parametrize("told", [hints("", ""), hints("More", "")], ids=["nothing", "links-text"])
def test_a_wall_with_no_telling_markup_is_refused_without_a_feed(page, cause, told):
    assert read(page, told).error == f"wrong_page:{cause}"


@pytest.mark.parametrize(
    "title",
    ["Missing sailor still not found after a week at sea", "Sign in stone tells of a wreck", "Our best cookies"],
)
def test_without_a_feed_an_article_is_not_refused_for_a_walls_words(title):
    assert read(article(title=title), hints("", "")).text == TEXT


def test_a_links_words_do_not_refute_a_page_that_is_plainly_an_article():
    assert read(article(head=declared()), hints("Continue reading the story", "")).text == TEXT


@pytest.mark.parametrize(
    ("title", "error"),
    [
        ("Flight 404 lands safely", None),
        ("404 | Harbour", "wrong_page:not_found"),
        ("Error 404 here", "wrong_page:not_found"),
    ],
)
def test_404_amid_a_storys_headline_is_no_error(title, error):
    assert getattr(read(article(title=title), hints(title="", summary="")), "error", None) == error
