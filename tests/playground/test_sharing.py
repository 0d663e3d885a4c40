"""What leaves the page, as a file or a link, belongs to one model."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.playground.page import TINY

FIRST = f"model first\n{TINY}"  # worth 6
SECOND = f"model second\n{TINY}".replace("reward 3", "reward 50")  # worth 100


@contextmanager
def holding(page, task, text):
    """Requests for `task` that hold `text` wait until the block ends, as on a busy service."""

    def hold(route):
        if text not in route.request.post_data_json["model"]:
            route.continue_()

    page.route(f"**/v1/{task}", hold)
    try:
        yield
    finally:
        page.unroute(f"**/v1/{task}")  # which lets the held requests go on


def saved(playground, button):
    with playground.page.expect_download() as download:
        playground.press(button)
    return download.value.suggested_filename, download.value.path().read_text()


def name_and_value(result_text):
    result = json.loads(result_text)
    return result["model"]["name"], pytest.approx(result["start_value"])


def copied_link(playground):
    playground.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    playground.press("Copy link")
    expect(playground.page.locator("#notice")).to_contain_text("clipboard")
    return playground.page.evaluate("navigator.clipboard.readText()")


def test_the_model_and_the_result_download(playground):
    playground.type(TINY)
    assert saved(playground, "Download model") == ("model.mdp", TINY)
    name, result = saved(playground, "Download result")
    assert (name, json.loads(result)["values"]) == ("model.json", {"a": pytest.approx(6)})


@pytest.mark.parametrize("name", ["second", "first"], ids=["another model", "an edit"])
def test_no_result_downloads_while_the_next_is_solved(playground, name):
    page = playground.page
    playground.type(FIRST)
    with holding(page, "solve", "reward 50"):
        with page.expect_request("**/v1/solve"):
            page.locator("#text").fill(SECOND.replace("second", name))
        assert page.get_by_role("button", name="Download result").is_disabled()
    file_name, result = saved(playground, "Download result")
    assert (file_name, *name_and_value(result)) == (f"{name}.json", name, 100)


def test_a_result_that_arrives_late_keeps_its_own_name(playground):
    page = playground.page
    playground.type(FIRST)
    with page.expect_download() as download, holding(page, "solve", "model first"):
        playground.press("Download result")
        playground.type(SECOND)
    result = download.value.path().read_text()
    assert (download.value.suggested_filename, *name_and_value(result)) == (
        "first.json",
        "first",
        6,
    )


def test_a_download_that_fails_marks_no_other_text(playground):
    page = playground.page
    playground.type(FIRST)
    held = []
    page.route("**/v1/solve", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/solve"):
        playground.press("Download result")
    playground.type(SECOND)
    held[0].fulfill(content_type="application/problem+json", json={"status": 503, "detail": "busy"})
    expect(page.locator("#notice")).to_have_text("first.json was not saved: busy")
    expect(page.locator("#diagnostics li")).to_have_count(0)
    assert playground.start_value == pytest.approx(100)


def test_a_text_never_downloads_under_an_earlier_name(playground):
    playground.type(FIRST)
    assert saved(playground, "Download model") == ("first.mdp", FIRST)
    playground.type(SECOND + "oops")
    assert saved(playground, "Download model") == ("model.mdp", SECOND + "oops")


def test_a_link_carries_the_model_and_its_overrides(playground, visit):
    playground.type(f"# 100% é & + = #\n{TINY}")
    playground.page.get_by_label("discount", exact=True).fill("0.9")
    other = visit(copied_link(playground))
    other.settle()
    assert (other.text, other.start_value) == (playground.text, pytest.approx(30))


def test_a_link_carries_no_overrides_of_an_earlier_text(playground):
    playground.type(FIRST)
    playground.page.get_by_label("discount", exact=True).fill("0.9")
    unfinished = SECOND.replace("0.5", "0.2") + "oops"
    playground.type(unfinished)
    assert parse_qs(urlsplit(copied_link(playground)).fragment) == {"model": [unfinished]}


def test_a_link_leaves_the_address_bar_with_its_model(playground):
    page = playground.page
    playground.type(FIRST)
    page.evaluate("delete Navigator.prototype.clipboard")  # as without HTTPS
    playground.press("Copy link")
    assert parse_qs(page.evaluate("location.hash.slice(1)")) == {"model": [FIRST]}
    playground.type(SECOND)
    assert page.evaluate("location.hash") == ""
