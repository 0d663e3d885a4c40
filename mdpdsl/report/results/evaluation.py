"""The result of `evaluate`."""

from collections.abc import Iterable
from functools import cached_property

lazy from matplotlib.figure import Figure

from mdpdsl.core.shapes import FLAG, NUMBER, TEXT, member, or_null, record
from mdpdsl.report.data.evaluation import EvaluationData
from mdpdsl.report.data.tables import StateTable
from mdpdsl.report.results.base import MODEL
from mdpdsl.report.results.solution import Solution, ValuesReport, body, headline
from mdpdsl.report.results.tables import column
lazy from mdpdsl.report import plots
lazy from mdpdsl.report.text.evaluation import EvaluationText, optimum_shortfall


class PolicyEvaluation(EvaluationData, ValuesReport):
    """A given policy's `values`, each within `error_bound` of the truth, beside the `optimum`."""

    JSON = record(
        "EvaluateResult",
        model=MODEL,
        policy_name=member(TEXT, source="name"),
        policy_is_random=member(
            FLAG, "If so, `policy` has the likeliest actions.", source="is_random"
        ),
        headline=headline("Each value is within it of the given policy's true value."),
        optimal_start_value=member(or_null(NUMBER), source="optimum.start_value"),
        start_loss=or_null(NUMBER),
        max_loss=NUMBER,
        loss_bound=member(NUMBER, "The error bound of each loss."),
        body=body(
            optimal_values=column("optimal_values", NUMBER, "The values that `solve` gives."),
            loss=column("loss", NUMBER, "How much worse than the optimum."),
            improved_policy=column(
                "improved_policy", or_null(TEXT), "Greedy for the policy's values."
            ),
        ),
    )

    @cached_property
    def optimum(self) -> Solution:
        return Solution(self.compared.optimum)

    @property
    def shortfall(self) -> str | None:
        return super().shortfall or optimum_shortfall(self.compared.optimum)

    def _writer(self) -> EvaluationText:
        return EvaluationText(self)

    def _figure(self) -> Figure:
        return plots.plot_answer(self.answer, self.name)

    def _csv_stages(self) -> Iterable[StateTable]:
        return self.stage_losses()
