"""The HTML report in a real browser, offline."""

import re
import shutil

import pytest
from evaluation.synthetic import crowd, make_records
from playwright.sync_api import expect, sync_playwright

from bco_gym import Results

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NAMES = ["<script>window.ran=1</script>", '"><img src=x onerror="window.ran=1">', "$a$ & _b|[red]"]


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
def test_page(tmp_path):
    figures = crowd(25, envs=2)
    figures = dict(zip([*NAMES, *list(figures)[len(NAMES) :]], figures.values()))
    Results(make_records(figures)).save(tmp_path / "report.html")
    address, requests, errors = (tmp_path / "report.html").as_uri(), [], []

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_context(offline=True).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address)

        expect(page.locator("table:visible")).to_have_count(1)
        expect(page.locator("svg:visible")).to_have_count(1)
        for fold in page.locator("summary").all():
            fold.click()
        names = page.locator(".leaderboard td:nth-child(2)")
        assert sorted(names.all_text_contents()) == sorted(figures)
        assert set(NAMES) <= set(page.locator("svg text").all_text_contents())
        assert page.evaluate("window.ran") is None
        expect(page.locator("svg")).to_have_count(3)
        expect(page.locator(".envs td")).to_have_count(25 * 3)

        worst = page.locator(".leaderboard td:nth-child(5)")
        for descending in (False, True):
            page.get_by_role("columnheader", name="worst").click()
            shown = [float(text) for text in worst.all_text_contents()]
            assert shown == sorted(shown, reverse=descending)

        names.first.click()
        expect(page.locator("g.followed")).to_have_count(2 + 1 + 1)
        expect(page.locator("g.followed path").first).to_have_css("stroke", "rgb(0, 0, 0)")

        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert (requests, errors) == ([address], [])


def test_the_page_opens_on_the_users_agent_a_few_others_and_their_curves():
    figures = crowd(15, envs=1)
    opening = Results(make_records(figures), set(figures) - {"agent12"}).render("html").split("<details>")[0]
    table, curves = opening.split("<svg")
    shown = set(re.findall(r"agent\d\d", table))
    assert "agent12" in shown and len(shown) <= 6 and set(re.findall(r"agent\d\d", curves)) == shown
