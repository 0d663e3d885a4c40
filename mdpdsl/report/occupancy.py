"""Where the process spends its time, as JSON and text."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mdpdsl.analysis.occupancy.measures import Occupancy
from mdpdsl.analysis.rules.decisions import is_ordered
from mdpdsl.core.arrays import Floats
from mdpdsl.model.mdp import MDP
from mdpdsl.report.base import json_number
from mdpdsl.report.text import counted, paragraphs, printable, table

_NEGLIGIBLE = 1e-12  # a share that is lost in the linear solver's rounding
_MOST_VALUES_SUMMARISED = 4
_SLOW_STEPS_PER_STATE = 1000


def occupancy_dict(mdp: MDP, occupancy: Occupancy) -> dict[str, Any]:
    def by_state(amounts: Floats, least: float) -> dict[str, float]:
        return _labelled(amounts, mdp.states.label, least)

    return {
        "expected_steps": json_number(occupancy.expected_steps),
        "endings": by_state(occupancy.endings, 0.0),
        "unended": occupancy.unended,
        "recurrent_classes": occupancy.recurrent_classes,
        "settling_steps": occupancy.settling_steps,
        "stationary": by_state(occupancy.stationary, _NEGLIGIBLE * occupancy.unended),
        "visits": by_state(occupancy.visits, _NEGLIGIBLE),
        "actions": _labelled(occupancy.action_share, mdp.actions.label, _NEGLIGIBLE),
        "variables": dict(_variables(mdp, occupancy.time_share)),
    }


def shares_dict(mdp: MDP, share: Floats) -> dict[str, float]:
    return _labelled(share, mdp.states.label, _NEGLIGIBLE)


def occupancy_text(mdp: MDP, occupancy: Occupancy, start: str, rows: int | None) -> str:
    share = "long-run share" if occupancy.recurrent_classes else "share of steps"
    fate = printable(f"From {start}, {_fate(mdp, occupancy)}.")
    if is_slow_to_settle(mdp, occupancy):
        fate += f"\nIts long run is far off: about {occupancy.settling_steps:.2g} steps away."
    return paragraphs(
        fate,
        _largest(("ending", "chance"), occupancy.endings, mdp.states.label, rows),
        _largest(("state", share), occupancy.time_share, mdp.states.label, rows),
        _largest(("action", share), occupancy.action_share, mdp.actions.label, rows),
        _variables_text(mdp, occupancy.time_share),
    )


def discounted_text(mdp: MDP, share: Floats, rows: int | None) -> str:
    return paragraphs(
        "With each step weighted by its discount:",
        _largest(("state", "share"), share, mdp.states.label, rows),
        _variables_text(mdp, share),
    )


def is_slow_to_settle(mdp: MDP, occupancy: Occupancy) -> bool:
    """Whether it takes far longer than a walk through all states would explain."""
    return (occupancy.settling_steps or 0) > _SLOW_STEPS_PER_STATE * len(mdp.states)


def _variables_text(mdp: MDP, share: Floats) -> str:
    summaries = _variables(mdp, share)
    return "\n".join(printable(f"{name}: {_variable_text(each)}") for name, each in summaries)


def _fate(mdp: MDP, occupancy: Occupancy) -> str:
    count = f"{occupancy.expected_steps:,.6g}"
    steps = f"takes {count} {'step' if count == '1' else 'steps'} on average"
    if mdp.objective.horizon is not None:
        return f"the process {steps}, and lasts to the horizon with chance {occupancy.unended:.4g}"
    if not occupancy.recurrent_classes:
        return f"the process surely ends, and {steps}"
    fate = "the process never ends"
    if occupancy.endings.any():
        fate += f" with chance {occupancy.unended:.4g}"
    if occupancy.recurrent_classes > 1:
        fate += f", and settles in one of {occupancy.recurrent_classes:,} separate sets of states"
    return fate


def _labelled(amounts: Floats, label: Callable[[int], str], least: float) -> dict[str, float]:
    """The amounts above `least`, largest first."""
    return {label(at): float(amounts[at]) for at in _by_size(amounts, least)}


def _by_size(amounts: Floats, least: float) -> list[int]:
    kept = np.flatnonzero(amounts > least)
    ordered: list[int] = kept[np.argsort(-amounts[kept], kind="stable")].tolist()
    return ordered


def _largest(
    header: tuple[str, str], amounts: Floats, label: Callable[[int], str], rows: int | None
) -> str | None:
    most = None if rows is None else max(rows // 8, 1)
    order = _by_size(amounts, _NEGLIGIBLE * amounts.max(initial=0.0))
    shown = order if most is None or len(order) <= most + 1 else order[:most]
    lines = [(label(at), _percent(amounts[at])) for at in shown]
    if rest := order[len(shown) :]:
        lines.append((f"({counted(len(rest), 'other')})", _percent(amounts[rest].sum())))
    return table(header, lines, "<>") if lines else None


def _percent(share: float) -> str:
    return f"{share:.2%}" if share >= 0.00005 else f"{100 * share:.1e}%"


def _variables(mdp: MDP, share: Floats) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each number's mean over time, and the share of each bool's or symbol's values."""
    if mdp.states.schema.bare or not share.any():
        return
    for variable, column in zip(mdp.states.schema.variables, mdp.states.columns, strict=True):
        if is_ordered(variable):
            yield variable.name, {"mean": float(share @ column)}
        else:
            totals = np.bincount(column, share).astype(np.float64)
            yield variable.name, {"shares": _labelled(totals, variable.text, _NEGLIGIBLE)}


def _variable_text(summary: dict[str, Any]) -> str:
    if "mean" in summary:
        return f"{summary['mean']:z,.5g} on average"
    shares = [f"{value} {_percent(share)}" for value, share in summary["shares"].items()]
    more = ["..."] if len(shares) > _MOST_VALUES_SUMMARISED else []
    return ", ".join(shares[:_MOST_VALUES_SUMMARISED] + more)
