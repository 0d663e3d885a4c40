"""Where the process spends its time, as text."""

from collections.abc import Callable
from typing import Any

from mdpdsl.analysis.occupancy.measures import Occupancy
from mdpdsl.core.arrays import Floats
from mdpdsl.model.mdp import MDP
from mdpdsl.report.data.shares import NEGLIGIBLE, by_size, variable_summaries
from mdpdsl.report.text.layout import paragraphs, printable, table
from mdpdsl.report.text.numbers import counted

_MOST_VALUES_SUMMARISED = 4
_SLOW_STEPS_PER_STATE = 1000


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
    summaries = variable_summaries(mdp, share)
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


def _largest(
    header: tuple[str, str], amounts: Floats, label: Callable[[int], str], rows: int | None
) -> str | None:
    most = None if rows is None else max(rows // 8, 1)
    order = by_size(amounts, NEGLIGIBLE * amounts.max(initial=0.0))
    shown = order if most is None or len(order) <= most + 1 else order[:most]
    lines = [(label(at), _percent(amounts[at])) for at in shown]
    if rest := order[len(shown) :]:
        lines.append((f"({counted(len(rest), 'other')})", _percent(amounts[rest].sum())))
    return table(header, lines, "<>") if lines else None


def _percent(share: float) -> str:
    return f"{share:.2%}" if share >= 0.00005 else f"{100 * share:.1e}%"


def _variable_text(summary: dict[str, Any]) -> str:
    if "mean" in summary:
        return f"{summary['mean']:z,.5g} on average"
    shares = [f"{value} {_percent(share)}" for value, share in summary["shares"].items()]
    more = ["..."] if len(shares) > _MOST_VALUES_SUMMARISED else []
    return ", ".join(shares[:_MOST_VALUES_SUMMARISED] + more)
