"""What the text of every result says alike."""

from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import MDP
from mdpdsl.model.objective import Objective
from mdpdsl.report.text.layout import printable
from mdpdsl.report.text.numbers import bound_text, counted


def objective_text(objective: Objective) -> str:
    """Such as `maximum reward, discount 0.9`."""
    best, earned = ("maximum", "reward") if objective.sense == "max" else ("minimum", "cost")
    discount = f", discount {objective.discount:.15g}" if objective.discount < 1 else ""
    if objective.criterion == "average":
        return f"{best} average {earned} per step"
    if objective.horizon is not None:
        return f"{best} {earned} over {counted(objective.horizon, 'step')}{discount}"
    endless = f", endless value {objective.endless}" if objective.endless_reward else ""
    return f"{best} {earned}{discount}" if discount else f"{best} total {earned}{endless}"


def model_line(mdp: MDP) -> str:
    """The model's name, size and objective."""
    name = f"{printable(mdp.name)}: " if mdp.name else ""
    states, choices = len(mdp.states), mdp.summary["choices"]
    sizes = f"{counted(states, 'state')}, {counted(choices, 'choice')}"
    return f"{name}{sizes}; {objective_text(mdp.objective)}"


def off_by(bound: float) -> str:
    return f"The stopping rule was not met: the values may be off by up to {bound_text(bound)}."


def shortfall_of(answer: Answer) -> str | None:
    if answer.converged:
        return None
    return "Memory ran out. " * answer.is_out_of_memory + off_by(answer.error_bound)
