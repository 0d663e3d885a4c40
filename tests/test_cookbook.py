"""The cookbook's variants. `test_docs` runs its recipes and checks their start values."""

import re
from pathlib import Path

import pytest

import mdpdsl

PAGE = (Path(__file__).parents[1] / "docs/cookbook.md").read_text(encoding="utf-8")


def recipe(name):
    return re.search(rf'(?s)title="{name}\.mdp"\n(.*?)```', PAGE)[1]


def varied(name, *changes):
    """The start value with each old text replaced by a snippet that the page shows."""
    text = recipe(name)
    for old, new in changes:
        assert old in text and f"`{new}`" in PAGE
        text = text.replace(old, new)
    return mdpdsl.solve(mdpdsl.loads(text)).start_value


def test_selling_the_newest_first_wastes_more():
    assert varied("shelf", ("sum(stock[1..i])", "sum(stock[i..life])")) > varied("shelf") + 1


@pytest.mark.filterwarnings("ignore::mdpdsl.ModelWarning")
def test_rouwenhorsts_income_has_the_spread_of_the_process():
    text = recipe("savings").replace("start assets == 0 and z == 0", "")
    snippets = re.search(r"persistent \| `(.*?)`, `(.*?)` and `(.*?)`", PAGE).groups()
    text = text.replace("state z: linspace(-reach, reach, 7)", f"{snippets[0]}\n{snippets[2]}")
    text = text.replace("z' ~ normal(rho * z, sd)", snippets[1])
    text = text.replace("discount 0.96", "average").replace("log(cash - saved)", "z ** 2")
    assert mdpdsl.solve(mdpdsl.loads(text)).values == pytest.approx(0.1**2 / (1 - 0.9**2), abs=1e-6)


def test_landing_between_points_changes_nothing_if_the_return_is_sure():
    snippet = "assets' ~ between(min(gross * saved, 10))"
    text = recipe("savings").replace("assets' = saved", f"let gross = 1; {snippet}")
    assert f"`{snippet}`" in PAGE
    assert mdpdsl.solve(mdpdsl.loads(text)).start_value == pytest.approx(varied("savings"))


def test_points_where_there_is_little_are_worth_more():
    denser = ("linspace(0, 10, 51)", "[x - 1 for x in geomspace(1, 11, 51)]")
    assert varied("savings", denser) > varied("savings")
