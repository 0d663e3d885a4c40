"""All the actions of a model, lowered."""

from functools import cached_property, reduce
from operator import or_

from mdpdsl.compiler.expand.sharing import SharingKey, sharing_key
from mdpdsl.compiler.expand.templates import ActionTemplate, templates_of
from mdpdsl.compiler.graph.packing import Packing
from mdpdsl.compiler.lower import tails
from mdpdsl.compiler.lower.elaborate import ElaboratedModel
from mdpdsl.core.diagnostics import Span
from mdpdsl.model.labels import ActionSchema
from mdpdsl.model.ranges import hull


class ActionRules:
    """What the actions of a model do. An action's key packs its declaration and its arguments."""

    def __init__(self, model: ElaboratedModel) -> None:
        self.model = model
        self.templates = templates_of(model)
        self.ranges = model.ranges(hull(each.body.reward_range for each in self.templates))
        span = tails.outcome_span(model.objective, self.ranges)
        self.infinity = reduce(or_, (each.infinity for each in self.templates), model.infinity)
        # Whether a successor may decide a value however rare it is.
        self.runs_for_ever = model.objective.criterion in ("total", "average")
        for each in self.templates:
            tails.mark_draws(each.body, self.runs_for_ever or bool(self.infinity))
            each.tail_rule = tails.tail_rule(model.graph, each.body, each.terms, span)
            _ = each.kernel  # the graph must be whole before threads read it
        actions = model.program.actions
        variables = {number: each.variables for each in self.templates for number in each.numbers}
        self.schemas = tuple(
            ActionSchema(action.name, variables.get(number, ()), action.form)
            for number, action in enumerate(actions)
        )
        bounds = [(0, max(len(actions) - 1, 0))]
        for place in range(max((len(action.arguments) for action in actions), default=0)):
            ends = [
                (each[place].low, each[place].high) if place < len(each) else (0, 0)
                for each in variables.values()
            ]
            bounds.append((min(low for low, _ in ends), max(high for _, high in ends)))
        self.action_packing = Packing(bounds)
        self.summaries = {each: each.summary(self.action_packing) for each in self.templates}
        self.reads_step = any(template.reads_step for template in self.templates)

    @property
    def underflow(self) -> Span | None:
        """A draw that has lost a successor so far, in a model where any successor may count."""
        return next((span for each in self.templates if (span := each.kernel.underflow)), None)

    @cached_property
    def sharing_keys(self) -> dict[ActionTemplate, SharingKey]:
        return {template: key for template in self.templates if (key := sharing_key(template))}
