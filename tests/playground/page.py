"""The playground as a user sees it, for the tests to drive."""

from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import expect

# Chromium must talk to the test's own server and to nothing else.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
TIMEOUT = 60_000  # milliseconds; only a failing test waits this long
POLICY, VALUE, TRUNCATED = "policy-iteration", "value-iteration", "truncated-policy-iteration"
TINY = "discount 0.5\nstates a\nstart a\naction stay { a -> a reward 3 }\n"


def example(name):
    return (Path(__file__).parents[2] / "models" / f"{name}.mdp").read_text()


class Equation(NamedTuple):
    sums: dict[str, float]
    chosen: float


class Playground:
    """One tab. `complaints` collects console errors, dialogs and requests to other origins."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        self.complaints = []
        page.set_default_timeout(TIMEOUT)
        page.on("pageerror", self.complaints.append)
        page.on("dialog", lambda dialog: (self.complaints.append(dialog), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and self.complaints.append(line.text))
        page.on("request", self._note_request)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(f"{self.url}/"):
            self.complaints.append(request.url)

    def solve(self, model, **options):
        """The API's own answer, without the browser."""
        response = self.page.request.post(f"{self.url}/v1/solve", data={"model": model, **options})
        assert response.ok, response.text()
        return response.json()

    def settle(self):
        self.page.wait_for_selector("#results[aria-busy=false]", state="attached")

    def reload(self):
        self.page.reload()
        self.settle()

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).select_option(option)
        self.settle()

    def go_to(self, tick):
        self.page.get_by_label("Position").fill(str(tick))

    def open_example(self, name):
        self.page.get_by_label("Examples").select_option(name)
        expect(self.page.locator("#summary")).to_contain_text(name)

    def type(self, text):
        self.page.locator("#text").fill(text)
        self.settle()

    @property
    def text(self):
        return self.page.locator("#text").input_value()

    @property
    def start_value(self):
        return _number(self.page.locator("#start-value").inner_text())

    def caption(self, algorithm):
        return self.page.locator(f".panel.{algorithm} .caption")

    def cell(self, algorithm, row, column):
        return self.page.locator(f".panel.{algorithm} [data-place='{row},{column}']")

    def cells(self, algorithm):
        """Each state's value and actions, as a screen reader would say them."""
        cells = self.page.locator(f".panel.{algorithm} .cell:not(.wall)")
        found = {}
        for label in cells.evaluate_all("cells => cells.map(cell => cell.ariaLabel)"):
            state, _, rest = label.partition(": ")
            value, _, actions = rest.partition(", ")
            found[state] = _number(value), actions.split(" or ")
        return found

    def inspect(self, algorithm, row, column):
        self.cell(algorithm, row, column).hover()
        subject = self.page.locator("#inspector .subject")
        title = self.page.locator(f".panel.{algorithm} h2").inner_text()
        expect(subject).to_contain_text(f"{title} · {self.caption(algorithm).inner_text()}")
        return self.equation(f"row={row},col={column}")

    def equation(self, state):
        inspector = self.page.locator("#inspector")
        expect(inspector.locator(".subject code")).to_have_text(state)
        chosen = inspector.locator(".chosen [data-sum]").get_attribute("data-sum")
        sums = inspector.locator("tr").evaluate_all(
            "rows => rows.map(row => [row.firstChild.title, Number(row.lastChild.dataset.sum)])"
        )
        return Equation(dict(sums), float(chosen))


def _number(text):
    return float(text.replace("\N{MINUS SIGN}", "-"))
