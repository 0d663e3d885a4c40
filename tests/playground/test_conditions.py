"""Large models, long solves, tokens, a service that is gone, and phones."""

import pytest
from playwright.sync_api import expect

from tests.playground.page import VALUE, example
from tests.service.running import Service, wait_for

LARGE = """discount 0.5
state x: 0..399
state y: 0..249
start x == 3 and y == 4
action stay { reward x + y }
"""
# Odd and even states take turns, so the values never settle and no step is skipped: 2e11 sums.
ENDLESS = """horizon 200000
state x: 0..49
action pick(n: 0..19999) { x' = (x + 1 + 2 * n) % 50; reward (x * n) % 7 + 9 * (x % 2) }
"""
MANY_STEPS = """horizon 200000
state x: 0..3
start x == 0
action turn { x' = (x + 1) % 4; reward x }
"""


def test_a_model_of_100000_states_takes_few_elements(playground):
    page = playground.page
    playground.type(LARGE)
    expect(page.locator("#summary")).to_contain_text("100,000 states")
    assert playground.start_value == pytest.approx(14)
    expect(page.locator(".panel canvas")).to_have_count(2)
    page.locator("canvas").first.press("Shift+ArrowRight")
    assert playground.equation("x=399,y=10").chosen == pytest.approx(818)
    page.get_by_label("View").select_option("Table")
    page.get_by_label("Page", exact=True).fill("8334")
    page.keyboard.press("Enter")
    expect(page.locator(".states tbody tr").last).to_contain_text("x=399,y=2491296")
    assert page.locator("*").count() < 1000


def test_a_horizon_may_have_more_steps_than_a_call_has_arguments(playground):
    playground.type(MANY_STEPS)
    expect(playground.page.locator("#summary")).to_contain_text("horizon 200000")
    assert playground.start_value == 300_000
    playground.press("Rewind")
    expect(playground.caption("auto")).to_have_text("Step 199999, with 1 step to go")


def test_an_element_may_have_more_children_than_a_call_has_arguments(playground):
    script = """async () => {
        const { html } = await import("/playground/lib/dom.js");
        return html("p", {}, Array(200_000).fill("x")).childNodes.length;
    }"""
    assert playground.page.evaluate(script) == 200_000


def test_a_long_solve_shows_progress_and_can_be_cancelled(playground, server):
    page = playground.page
    with page.expect_response("**/v1/jobs") as submitted:
        page.locator("#text").fill(ENDLESS)
    job = submitted.value.headers["location"]
    expect(page.locator("#phase")).to_contain_text("of 200,000")
    playground.press("Cancel")
    expect(page.locator("#summary")).to_have_text("Cancelled.")
    wait_for(lambda: server.get(job).json()["status"] == "cancelled", "the cancel")
    assert playground.text == ENDLESS
    playground.open_example("trap_grid")


def test_a_token_is_asked_for_once_and_a_lost_service_costs_no_text(visit, tmp_path):
    token = "a-token-for-this-test-only"
    with Service(tmp_path, "--workers", 1, "--job-workers", 0, token=token) as guarded:
        playground = visit(guarded.url)
        page = playground.page
        for attempt, help_text in (("wrong", "MDPDSL_TOKEN"), (token, "refused")):
            expect(page.locator("#token-help")).to_contain_text(help_text)
            page.locator("#token").fill(attempt)
            playground.press("Continue")
        expect(playground.caption(VALUE)).to_have_text("Done in 23 sweeps")
        playground.reload()
        playground.open_example("trap_grid")
        expect(page.get_by_role("dialog")).to_be_hidden()
        expect(page.locator("#rules .action").first).to_be_visible()
        assert playground.complaints == []

    playground.type(example("gambler"))
    expect(page.locator("#summary")).to_contain_text("The service does not answer")
    assert playground.text == example("gambler")
    playground.complaints.clear()  # the browser logs the refused connection


def test_a_phone_in_the_dark_needs_no_sideways_scrolling(visit, server):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "has_touch": True}
    playground = visit(server.url, **phone)
    page = playground.page
    playground.settle()
    playground.inspect(VALUE, 0, 5)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 20, 26)")
    playground.press("Switch between light and dark")
    playground.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(243, 245, 248)")


def test_the_page_has_a_strict_content_security_policy(server):
    policy = server.get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
