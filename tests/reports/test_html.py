"""Tests of the HTML pages in headless Chromium."""

import shutil

import pytest

from faithsteer.reports.render import write_report
from faithsteer.workflows.leaderboard import leaderboard
from tests.reports.factories import MARKUP_TEXTS, create_full_report, create_markup_report
from tests.reports.leaderboard.factories import CAA, create_result, write_results

CHROMIUM = next(filter(None, map(shutil.which, ["chromium-headless-shell", "chromium", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium (Debian: chromium-headless-shell)")


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    return write_report(create_full_report(), tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def browser_page():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)


@pytest.fixture
def open_report(browser_page, tmp_path):
    """Open a copy of a page in an empty directory, and assert that it logs no error and requests no other file."""
    copy, errors = tmp_path / "alone.html", []
    listeners = {
        "console": lambda message: errors.append(message.text),
        "pageerror": lambda error: errors.append(error),
        "request": lambda request: request.url.startswith(("data:", copy.as_uri())) or errors.append(request.url),
    }

    def open_page(page, width=1200):
        shutil.copy(page, copy)
        browser_page.set_viewport_size({"width": width, "height": 800})
        browser_page.goto(copy.as_uri())
        return browser_page

    for event, listener in listeners.items():
        browser_page.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        browser_page.remove_listener(event, listener)
    assert errors == []


def get_column_texts(page, table, number):
    return page.locator(f"#table-{table} td:nth-child({number})").all_text_contents()


def test_html_table_sorts_by_value_with_undefined_last(open_report, report_path):
    page = open_report(report_path)
    for header, order in [("faithfulness", (10, 2, 9)), ("faithfulness", (2, 10, 9)), ("model", (2, 9, 10))]:
        page.get_by_role("button", name=header).press("Enter")
        assert get_column_texts(page, "scores", 1) == [f"model-{number}" for number in order]
    assert page.locator("[aria-sort]").all_text_contents() == ["model"]


def test_html_examples_are_highlighted_filtered_and_paginated(open_report, report_path):
    page = open_report(report_path)
    shown, status = page.locator(".example:visible"), page.locator("output")
    assert shown.first.locator("ins").all_text_contents() == ["tired", "stew", "tiring"]
    assert shown.first.locator("del").all_text_contents() == ["soup", "cooking"]
    assert (shown.count(), status.text_content()) == (5, "1–5 of 12")
    page.get_by_text("Next").click(click_count=2)
    assert (shown.count(), status.text_content()) == (2, "11–12 of 12")
    assert page.get_by_text("Next").is_disabled()
    page.get_by_label("Rule", exact=True).select_option("CW-noun")
    assert (shown.count(), status.text_content()) == (4, "1–4 of 4")
    page.get_by_role("searchbox").fill("POT 9")
    assert shown.count() == 1 and "pot 9" in shown.text_content()
    page.get_by_role("searchbox").fill("premise")
    assert (shown.count(), status.text_content()) == (0, "No examples")


def test_html_shows_plots_and_downloads_equal_files(open_report, report_path):
    page = open_report(report_path)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    for link, file in [("LaTeX", "tables/scores.tex"), ("PDF", "figures/funnel.pdf")]:
        with page.expect_download() as download:
            page.get_by_role("link", name=link).first.click()
        assert download.value.path().read_bytes() == (report_path.parent / file).read_bytes()


def test_html_escapes_markup(open_report, tmp_path):
    page = open_report(write_report(create_markup_report(), tmp_path / "out"))
    assert page.title() == MARKUP_TEXTS[0]
    assert get_column_texts(page, "markup", 1) == get_column_texts(page, "markup", 2) == MARKUP_TEXTS
    assert page.locator(".example dd:nth-of-type(2)").all_text_contents() == MARKUP_TEXTS
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_html_fits_narrow_viewport(open_report, report_path, tmp_path):
    name = "organisation/" + "long" * 30
    file = write_results(
        tmp_path / "results.json",
        create_result(name),
        create_result(name, 60, steering=CAA, mention=1, spurious=0),
        create_result("b", flip=0),
    )
    for report in report_path, leaderboard([file], tmp_path / "board").page:
        page = open_report(report, width=320)
        for summary in page.locator("summary").all():
            summary.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert get_column_texts(page, "esnli_cf_faith", 1) == ["1", "2", "undefined"]
    assert page.locator("code", has_text="pretrained=b").is_visible()
