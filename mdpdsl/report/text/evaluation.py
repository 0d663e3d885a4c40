"""A given policy's values as text and HTML."""

from collections.abc import Iterator

import numpy as np

from mdpdsl.model.answer import Answer
from mdpdsl.report.data.evaluation import EvaluationData
from mdpdsl.report.text.grid import grid_text
from mdpdsl.report.text.layout import paragraphs, printable
from mdpdsl.report.text.numbers import bound_text, counted, digits_for, number
from mdpdsl.report.text.solution import SolutionText


class EvaluationText(SolutionText[EvaluationData]):
    def __init__(self, result: EvaluationData) -> None:
        super().__init__(result)
        self.shown_errors = result.answer.errors + result.compared.optimum.errors

    def summary(self) -> list[str]:
        result, optimum = self.result, self.result.compared.optimum
        model, work, *start = super().summary()
        if start and optimum.start_value is not None:
            start[0] += (
                f", against {number(optimum.start_value, optimum.start_error_bound or 0.0)} at best"
            )
        write = digits_for(
            [*result.values[[result.loss.argmax()]], result.max_loss], result.loss_bound
        )
        if result.max_loss > result.loss_bound:
            loss = f"Largest loss {write(result.max_loss)}"
            loss += f", in {printable(result.mdp.states.label(int(result.loss.argmax())))}"
        elif not result.converged:
            most = bound_text(result.max_loss + result.loss_bound)
            loss = f"Largest loss about {result.max_loss:.2g}, proved only to be below {most}"
        else:
            loss = f"Optimal to within {bound_text(result.max_loss + result.loss_bound)}"
        if not result.is_random:
            changes = int(np.count_nonzero(result.compared.improved != result.action_ids))
            loss += f"; greedy improvement changes {counted(changes, 'action')}"
        return [model, f"Policy {printable(result.name)}. {work}", *start, loss]

    def pictures(self, rows: int | None) -> str | None:
        result = self.result
        arrows = None if result.is_random else result.action_ids
        own = grid_text(result.mdp, self.cell_writer(), arrows, rows)
        improved = grid_text(result.mdp, None, result.compared.improved, rows)
        return own and improved and paragraphs(own, f"Greedy improvement:\n{improved}")

    def notes(self, is_picture: bool) -> Iterator[str]:
        yield from super().notes(is_picture)
        if shortfall := optimum_shortfall(self.result.compared.optimum):
            yield shortfall
        if self.result.is_random and not is_picture:
            yield "The policy is random: the table shows its likeliest action."


def optimum_shortfall(optimum: Answer) -> str | None:
    if optimum.converged:
        return None
    bound = bound_text(optimum.error_bound)
    return f"The search for the optimum did not converge: it may be off by up to {bound}."
