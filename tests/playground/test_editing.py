"""Typing, painting and parameters, and that the user's text is never lost."""

import pytest
from playwright.sync_api import expect

from tests.playground.page import TINY, VALUE, example


def test_painting_a_wall_edits_the_text_and_changes_the_policy(playground):
    assert playground.cells(VALUE)["row=0,col=1"][1] == ["go(right)"]
    playground.cell(VALUE, 0, 2).click()
    playground.settle()
    walled = example("slippery_grid").replace(". . . . . . G", ". . # . . . G")
    assert playground.text == walled
    policy = {state: actions[0] for state, (_, actions) in playground.cells(VALUE).items()}
    assert policy["row=0,col=1"] == "go(left)"
    assert policy == {s: a or "terminal" for s, a in playground.solve(walled)["policy"].items()}
    playground.press("Undo")
    assert playground.text == example("slippery_grid")


def test_traps_goals_and_floor_are_painted_by_keyboard(playground):
    page = playground.page
    playground.open_example("trap_grid")
    assert playground.start_value == pytest.approx(-sum(0.9**step for step in range(6)), abs=1e-5)
    for brush, key in (("Trap", "ArrowRight"), ("Goal", "ArrowDown")):
        page.get_by_role("radio", name=brush).check()
        playground.cell(VALUE, 0, 0).press(key)
        page.keyboard.press("Enter")
        playground.settle()
    assert "S T . .\n  G # T ." in playground.text
    assert playground.start_value == -1
    expect(playground.cell(VALUE, 1, 0)).to_be_focused()
    page.get_by_role("radio", name="Floor").check()
    playground.cell(VALUE, 1, 1).press("Space")
    assert "S T . .\n  G . T ." in playground.text


def test_painting_finds_its_cell_in_any_layout_of_the_picture(playground):
    picture = 'grid """🏠..\n\n  . .🏠\n"""'
    playground.type(
        f'discount 0.5; param icon = "🙂🙂"; {picture}\nterminal cell == "🏠"\n'
        "action go(to: direction) { move to; cost 1 }"
    )
    playground.cell(VALUE, 1, 1).click()
    assert '"""🏠..\n\n  . #🏠\n"""' in playground.text


def test_a_typo_is_marked_in_place(playground):
    page = playground.page
    faulty = example("slippery_grid").replace("move actual", "move actaul")
    playground.type(faulty)
    expect(page.locator(".sheet .marked")).to_have_text("actaul")
    expect(page.locator(".gutter .error")).to_have_text("19")
    expect(page.locator("#diagnostics")).to_contain_text("did you mean actual?")
    playground.cell(VALUE, 0, 2).click()  # the picture may be out of date, so this paints nothing
    assert playground.text == faulty
    playground.press("Line 19")
    page.keyboard.press("Control+Delete")
    page.keyboard.type("actual")
    playground.settle()
    expect(page.locator(".sheet .marked, #diagnostics li")).to_have_count(0)


def test_parameters_override_the_text_until_it_changes(playground):
    page = playground.page
    playground.type("param r = 3\n" + TINY.replace("reward 3", "reward r"))
    page.get_by_label("r", exact=True).fill("5")
    page.get_by_label("discount slider").fill("0.75")
    playground.settle()
    assert playground.start_value == pytest.approx(20)
    playground.type(playground.text.replace("r = 3", "r = 1"))
    assert playground.start_value == pytest.approx(4)
    page.get_by_label("r", exact=True).fill("2")
    playground.type(TINY)  # the param is gone, and so must its override be
    assert playground.start_value == pytest.approx(12)


def test_a_faulty_override_can_be_taken_back(playground):
    before = playground.start_value
    playground.page.get_by_label("slip", exact=True).fill("3")
    expect(playground.page.locator("#diagnostics")).to_contain_text("probabilit")
    playground.press("Reset slip to the value in the text")
    playground.settle()
    assert playground.start_value == before


def test_the_draft_survives_a_reload_an_example_and_a_link(playground):
    page = playground.page
    playground.type(TINY)
    playground.reload()
    assert playground.text == TINY
    playground.open_example("trap_grid")
    page.goto(f"{playground.url}/#example=corner_grid")
    expect(page.locator("#summary")).to_contain_text("corner_grid")
    playground.reload()
    playground.type("# typed since")
    playground.press("Undo")
    playground.press("Undo")
    assert playground.text == TINY
    playground.press("Redo")
    playground.press("Redo")
    assert playground.text == "# typed since"


def test_a_state_named_like_markup_stays_text(playground):
    page, name = playground.page, "<img src=x onerror=alert(1)>"
    text = f'discount 0.5\nstates "{name}", b\naction go {{ "{name}" -> b; b -> "{name}" cost 1 }}'
    playground.type(text + "\naction stay { b -> b }")
    page.locator(".node").first.focus()
    playground.equation(name)
    page.get_by_label("View").select_option("Table")
    expect(page.locator(".states th[scope]").first).to_have_text(name)
    expect(page.locator("#rules")).to_contain_text(name)
    playground.type(text.replace("-> b;", f'-> "{name}!";'))
    expect(page.locator("#diagnostics")).to_contain_text(name)
    expect(page.locator("main img")).to_have_count(0)


def test_arrays_and_real_grids_are_drawn_and_inspected(playground):
    playground.type("""discount 0.5
        state on[1..1]: bool
        state x: [0, 0.00001, 0.5, 4]
        action go(to: [0.00001, 0.5]) { x' = to; on' = [true]; reward x + to }""")
    heat = playground.page.locator(f".panel.{VALUE} canvas").first
    width = heat.bounding_box()["width"]
    # The point 0.5 is the nearest from 0.25 to 2.25.
    heat.hover(position={"x": 0.5 * width, "y": 3})
    assert playground.equation("on[1]=true,x=0.5").chosen == pytest.approx(2, abs=1e-3)
    heat.hover(position={"x": 0.6 * width, "y": 3})
    seen = playground.equation("on[1]=true,x=4")
    assert seen.sums == pytest.approx({"go(0.5)": 5.5, "go(1e-05)": 4.75}, abs=1e-3)
