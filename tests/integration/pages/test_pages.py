"""The saved pages, in headless Chromium."""

import os
import shutil
from itertools import product
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pi_memory.reflect.background import KINDS
from pi_memory.reflect.saving import publish
from tests.support.stores import HOSTILE

pytestmark = pytest.mark.integration

PAGES = ("maintain", "graph", "timeline")
OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SPILLS = "document.documentElement.scrollWidth > innerWidth"
# The smallest text on the screen, in pixels as it is drawn.
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("h2, .card span, .label, li p")]
    .filter((it) => it.offsetHeight)
    .map((it) => parseFloat(getComputedStyle(it).fontSize)
        * it.getBoundingClientRect().height / it.offsetHeight))"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.fail("These tests need `chromium` on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=OFF_THE_NETWORK,
            env={**os.environ, "HOME": str(tmp_path_factory.mktemp("browser"))},
        )


@pytest.fixture
def open_page(browser, engine):
    """Saves a report and opens it offline. An error or a request fails the test."""
    context = browser.new_context(offline=True, viewport={"width": 1366, "height": 860})
    trouble = []

    def opened(kind):
        saved = publish(engine, KINDS[kind], save=True).saved
        url = next(Path(path).as_uri() for path in saved if path.endswith(".html"))
        page = context.new_page()
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url == url or trouble.append(request.url))
        page.goto(url)
        return page

    yield opened
    context.close()
    assert trouble == []


@pytest.fixture
def aged(memory, clock):
    old = memory.remember("CI runs on Jenkins.").record
    clock.advance(days=30)
    new = memory.remember("CI runs on Buildkite.", supersede=old.id).record
    memory.remember("Logs go to Loki.")
    clock.advance(days=200)
    memory.remember("Buttons have rounded corners.")
    return old, new


@pytest.mark.parametrize("kind", PAGES)
def test_an_empty_page_works(open_page, kind):
    expect(open_page(kind).locator("h1")).to_be_visible()


@pytest.mark.parametrize("kind", PAGES)
def test_stored_text_stays_text(open_page, memory, clock, kind):
    memory.remember(f'" onmouseover="window.hacked=1" `<b>` {HOSTILE}')
    clock.advance(days=200)
    page = open_page(kind)
    page.locator(".card, summary, section li").last.click()
    page.fill("#search", "<img")
    shown = page.locator("aside" if kind == "graph" else "main").inner_text()
    assert "</script><script>window.hacked=1</script> <img src=x" in shown
    assert "{{ 7 * 7 }}" in shown
    assert "\u202e" not in shown
    assert page.locator("img, [onmouseover], code b").count() == 0
    assert page.locator("script").count() == 1
    assert page.evaluate("window.hacked") is None


@pytest.mark.parametrize("kind", PAGES)
def test_a_page_fits_a_phone(open_page, aged, kind):
    page = open_page(kind)
    page.set_viewport_size({"width": 390, "height": 800})
    assert not page.evaluate(SPILLS)


def test_the_graph_leads_from_a_card_to_what_it_is_linked_to(open_page, aged):
    old, new = aged
    page = open_page("graph")
    expect(page.locator(".link.superseded_by")).to_contain_text("superseded")
    page.click(f"#{old.id}")
    page.click(f"aside button:has-text('superseded by {new.id}')")
    expect(page.locator(".card.chosen")).to_have_id(new.id)
    expect(page.locator("aside")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("aside")).to_be_hidden()


def test_the_graph_moves_and_zooms(open_page, aged):
    page = open_page("graph")
    card = page.locator(".card").first
    start = card.bounding_box()
    page.mouse.move(200, 160)
    page.mouse.down()
    page.mouse.move(300, 160, steps=4)
    page.mouse.up()
    assert card.bounding_box()["x"] == pytest.approx(start["x"] + 100, abs=2)
    page.click("#in")
    assert card.bounding_box()["width"] == pytest.approx(start["width"] * 1.5, abs=2)
    page.click("#fit")
    assert card.bounding_box() == start


def test_a_lifeline_ends_where_its_successor_begins(open_page, aged):
    page = open_page("timeline")
    was = page.locator("details.superseded .track b").bounding_box()
    successor = page.locator("details", has_text="Buildkite")
    assert was["x"] + was["width"] == pytest.approx(
        successor.locator(".track b").bounding_box()["x"], abs=1
    )
    assert was["width"] > 50
    successor.locator("summary").click()
    expect(successor.get_by_text("in place of")).to_be_visible()


def test_a_tile_leads_to_its_finding_and_its_command(open_page, aged):
    page = open_page("maintain")
    expect(page.locator("figure rect")).to_have_count(3)
    expect(page.locator("figure a")).to_have_count(2)
    page.locator("figure a").first.click()
    expect(page.locator("li:target .command")).to_have_text(f"pi-memory reinforce {aged[1].id}")


def test_the_pages_stay_readable_at_1000_records(open_page, memory, clock):
    subjects = [
        "invoice",
        "parcel",
        "avatar",
        "coupon",
        "session",
        "playlist",
        "ticket",
        "recipe",
        "sensor",
        "ledger",
    ]
    parts = [
        "cache",
        "queue",
        "index",
        "export",
        "schema",
        "webhook",
        "dashboard",
        "backup",
        "importer",
        "scheduler",
    ]
    habits = (
        *("is rebuilt nightly", "logs in JSON", "retries three times", "is owned by support"),
        *("needs a feature flag", "times out early", "runs in Frankfurt", "is written in Go"),
        *("pages the on-call", "keeps thirty days"),
    )
    texts = [f"The {a} {b} {c}." for a, b, c in product(subjects, parts, habits)]
    for start in range(0, 1000, 100):
        memory.remember_many(texts[start : start + 100])
        clock.advance(days=25)
    pages = {kind: open_page(kind) for kind in PAGES}
    for page in pages.values():
        assert not page.evaluate(SPILLS)
        assert page.evaluate(SMALLEST_TEXT) >= 11
    expect(pages["maintain"].locator("figure rect")).to_have_count(1000)

    graph = pages["graph"]
    expect(graph.locator(".card")).to_have_count(1000)
    expect(graph.locator(".link.remote:visible")).to_have_count(0)
    for panel in graph.locator(".panel").all():
        expect(panel).to_be_in_viewport(ratio=0.99)
    graph.fill("#search", "coupon webhook frankfurt")
    graph.click("aside button")
    expect(graph.locator(".card.chosen span")).to_have_text("The coupon webhook runs in Frankfurt.")
    expect(graph.locator(".card.chosen span")).to_be_in_viewport()

    pages["timeline"].fill("#search", "coupon webhook")
    expect(pages["timeline"].locator("details:visible")).to_have_count(10)
