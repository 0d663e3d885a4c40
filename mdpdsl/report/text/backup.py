"""One state's Bellman backup as text."""

import math

from mdpdsl.analysis.backup import ActionBackup, StateBackup, ranked
from mdpdsl.model.answer import Answer
from mdpdsl.report.text.layout import left_out, paragraphs, printable, table
from mdpdsl.report.text.numbers import counted, digits_for, number

_FEWEST_OUTCOMES_SHOWN = 6


def backup_text(answer: Answer, backup: StateBackup, rows: int | None) -> str:
    """The actions from best to worst, then the outcomes of as many as `rows` has room for."""
    bound = answer.error_bound
    step = "" if backup.step is None else f" at step {backup.step}"
    worth = number(backup.value, bound)
    if backup.bias is not None:
        worth = f"gain {worth}, bias {number(backup.bias, bound)}"
    heading = printable(f"{backup.state}{step}: {'value ' if backup.bias is None else ''}{worth}")
    if not backup.actions:
        return f"{heading}\nThe state is terminal."
    actions = ranked(answer, backup)
    listed = actions if rows is None else actions[: max(rows // 4, 2)]
    detailed = listed if rows is None else listed[: max(rows // 10, 2)]
    most = None if rows is None else max(rows // len(detailed), _FEWEST_OUTCOMES_SHOWN)
    summary = _actions_table(answer, listed)
    if len(listed) < len(actions):
        summary += "\n" + left_out(len(actions) - len(listed), "action")
    return paragraphs(
        f"{heading}\n{printable(_decision(backup, actions, bound))}",
        summary,
        _formula(answer),
        *(_outcomes_table(answer, action, most) for action in detailed),
    )


def _decision(backup: StateBackup, actions: list[ActionBackup], bound: float) -> str:
    if backup.margin is None:
        return f"{backup.action} is the only action."
    if actions[1].is_best:
        return f"{backup.action} is taken; {backup.runner_up} ties with it in this backup."
    measure = " in gain" if backup.margin_of == "gain" else ""
    return (
        f"{backup.action} beats {backup.runner_up} by {_shown(backup.margin, 2 * bound)}{measure}."
    )


def _shown(value: float, bound: float) -> str:
    return "undefined" if math.isnan(value) else number(value, bound)


def _formula(answer: Answer) -> str:
    objective = answer.mdp.objective
    paid, later = _headings(answer)
    discount = f"{objective.discount:.15g} * " if objective.discount < 1 else ""
    gain = "" if answer.bias is None else " - gain"
    return f"q = sum of probability * ({paid} + {discount}{later}){gain}"


def _headings(answer: Answer) -> tuple[str, str]:
    paid = "reward" if answer.mdp.objective.sense == "max" else "cost"
    return paid, "value" if answer.bias is None else "bias"


def _column(values: list[float], bound: float) -> list[str]:
    write = digits_for(values, bound)
    return ["undefined" if math.isnan(value) else write(value) for value in values]


def _actions_table(answer: Answer, actions: list[ActionBackup]) -> str:
    columns = {
        "action": [each.action for each in actions],
        "q": _column([each.q for each in actions], answer.error_bound),
        f"expected {_headings(answer)[0]}": [f"{each.reward:z.7g}" for each in actions],
    }
    gains = _column([each.gain or 0.0 for each in actions], answer.error_bound)
    if len(set(gains)) > 1:
        columns["next gain"] = gains
    return table(list(columns), zip(*columns.values(), strict=True), "<>>>")


def _outcomes_table(answer: Answer, action: ActionBackup, most: int | None) -> str:
    shown, rest = action.outcomes[:most], action.outcomes[len(action.outcomes[:most]) :]
    values = _column([each.value for each in shown], answer.error_bound)
    rows = [
        (
            f"  {each.state or '(all others)'}",
            f"{each.probability:.6g}",
            f"{each.reward:.7g}",
            value,
        )
        for each, value in zip(shown, values, strict=True)
    ]
    text = table((action.action, "probability", *_headings(answer)), rows, "<>>>")
    if rest:
        chance = sum(each.probability for each in rest)
        text += f"\n  ({counted(len(rest), 'more outcome')}, with probability {chance:.3g})"
    return text
