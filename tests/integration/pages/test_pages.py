"""The saved pages, in headless Chromium."""

import os
import shutil
from itertools import product
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from pi_memory.govern.reinforce import reinforce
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
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("h2, summary, .label, li p")]
    .filter((it) => it.offsetHeight)
    .map((it) => parseFloat(getComputedStyle(it).fontSize)
        * it.getBoundingClientRect().height / it.offsetHeight))"""

# Of any text against what is behind it, as WCAG works it out. A canvas blends the colours.
LEAST_CONTRAST = """() => {
  const paint = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const light = (colours) => {
    for (const colour of colours) { paint.fillStyle = colour; paint.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((it) => it / 255)
      .map((it) => it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (it) =>
    it ? [...behind(it.parentElement), getComputedStyle(it).backgroundColor] : [];
  return Math.min(...[...document.querySelectorAll("h2, p, a, b, summary, .link")].map((it) => {
    const pair = [light(behind(it)), light([getComputedStyle(it).color])];
    return Math.max(...pair) / Math.min(...pair);
  }));
}"""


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
    page.locator("summary:visible, section li:visible").last.click()
    page.fill("#search", "<img")
    shown = page.locator("main").inner_text()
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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_graphs_first_view_shows_what_matters_in_words(open_page, engine, memory, cli, scheme):
    memory.remember_many(f"Warehouse {number} ships on demand." for number in range(40))
    memory.remember("Always squash commits.")
    memory.remember("Never squash commits.")
    pushing = memory.remember("Never force a push.").record
    cli("guard", "add", pushing.id, "--command", "git push --force", "--level", "block")
    reinforce(engine.at(thread="later"), pushing.id, repeat=True)
    page = open_page("graph")
    page.emulate_media(color_scheme=scheme)
    told = {
        "contested": "Never squash commits. may contradict Always squash commits.",
        "repeated": "Never force a push. said again in 1 conversation",
        "guarded": "Never force a push. block running git push --force",
    }
    for panel, words in told.items():
        expect(page.locator(f"#{panel} li")).to_contain_text(words)
        expect(page.locator(f"#{panel} li")).to_be_in_viewport(ratio=1)
    assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_the_graph_can_be_followed_and_searched_by_keyboard(open_page, aged):
    old, new = aged
    page = open_page("graph")
    keys, focused = page.keyboard, page.locator(":focus")
    keys.press("/")
    keys.type("jenkins")
    expect(page.locator(".node:visible")).to_have_id(old.id)
    for key in ("Tab", "Tab", "Enter", "Tab"):
        keys.press(key)
    expect(focused).to_have_text(new.text)
    keys.press("Enter")
    expect(page.locator(f"#{new.id} > summary")).to_be_focused()
    expect(page.locator(f"#{new.id} .command")).to_be_visible()
    keys.press("/")
    keys.type("wombat")
    expect(page.locator("#none")).to_be_visible()
    keys.press("Escape")
    expect(page.locator("#replaced")).to_be_visible()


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
    expect(graph.locator(".node")).to_have_count(1000)
    assert 1 < graph.locator("summary:visible").count() <= 30
    graph.fill("#search", "the")
    expect(graph.locator("#matches")).to_have_text("first 200 of 1,000 found")
    graph.fill("#search", "coupon webhook frankfurt")
    found = graph.locator(".node:visible > summary")
    expect(found).to_have_text("The coupon webhook runs in Frankfurt.")
    expect(found).to_be_in_viewport()

    expect(pages["timeline"].locator("summary:visible")).to_have_count(10)
    pages["timeline"].fill("#search", "coupon webhook")
    expect(pages["timeline"].locator("[data-row]:visible")).to_have_count(10)
