"""Other people's models: PRISM files with published results, beside Storm's sound mode.

The folder has a `results.csv` with the columns file, goal, reward, sense and published. A row
without a reward asks for the chance of reaching the goal, and one with a reward for its total.
"""

import csv
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import stormpy

import mdpdsl
from benchmarks.timing import Unfinished, best_of, in_child, print_table, seconds_text

TIME_LIMIT = 300


class Race(NamedTuple):
    states: int
    storm_seconds: float
    storm_value: float
    our_seconds: float
    our_value: float


def main(folder: Path | None) -> None:
    if folder is None:
        print("\n`qvbs` needs --prism FOLDER.")
        return
    header = ["Model", "Property", "States", "Storm's seconds", "Its relative error"]
    header += ["Our seconds", "Our relative error", "Speed-up"]
    print_table("PRISM models", header, _rows(folder))


def _rows(folder: Path) -> Iterator[list[object]]:
    ratios = []
    for row in csv.DictReader((folder / "results.csv").read_text("utf-8-sig").splitlines()):
        names: list[object] = [Path(row["file"]).stem, row["goal"].removesuffix("_goal")]
        try:
            race = in_child(partial(_race, folder, row), TIME_LIMIT)
        except Unfinished as reason:
            yield [*names, reason, *[""] * 5]
            continue
        ratios.append(race.storm_seconds / race.our_seconds)
        published = float(row["published"])
        storm_error, our_error = (
            f"{abs(value - published) / (abs(published) or 1):.0e}"
            for value in (race.storm_value, race.our_value)
        )
        figures = [seconds_text(race.storm_seconds), storm_error, seconds_text(race.our_seconds)]
        yield [*names, f"{race.states:,}", *figures, our_error, f"{ratios[-1]:.1f}x"]
    if ratios:
        mean = f"**{geometric_mean(ratios):.1f}x**"
        yield [f"**Geometric mean of {len(ratios)}**", *[""] * 6, mean]


def _race(folder: Path, row: dict[str, str]) -> Race:
    """Both solve the model that Storm has built, with their defaults for a proved 1e-6."""
    goal, reward, sense = row["goal"], row["reward"] or None, row["sense"]
    model = stormpy.build_model(stormpy.parse_prism_program(folder / row["file"]))
    with tempfile.TemporaryDirectory() as scratch:
        stormpy.io.export_to_umb(model, path := Path(scratch, "model.umb"))
        terminal = {goal: 0.0 if reward else 1.0}
        mdp = mdpdsl.load(
            path, discount=1, minimize=sense == "min", reward=reward, terminal=terminal
        )
    asked = f'R{{"{reward}"}}' if reward else "P"
    formula = stormpy.parse_property(f'{asked}{sense}=? [F "{goal}"]')
    sound = stormpy.environments.sound()
    storm = best_of(lambda: stormpy.model_checking(model, formula, environment=sound))
    mdpdsl.solve(mdp)  # loads the kernels
    ours = best_of(lambda: mdpdsl.solve(mdp))
    if not ours.result.converged or ours.result.start_value is None:
        raise Unfinished(f"proved only {ours.result.error_bound:.0e}")
    storm_value = storm.result.get_value_vector()[model.initial_states[0]]
    return Race(model.nr_states, storm.seconds, storm_value, ours.seconds, ours.result.start_value)
