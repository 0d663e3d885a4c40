"""Actions whose arguments follow the state, such as `order(120 - stock)`.

A template is an action whose every argument is an offset plus some variables, each added or
subtracted. Its form is all of that but the offsets: `order(? - stock)`. Within one form a choice
fits exactly one template, so one pass over the choices finds where each template applies.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from mdpdsl.analysis.rules.decisions import Decisions, is_ordered
from mdpdsl.core.arrays import Flags, Indices, Integers, gather_runs, owners, starts_of
from mdpdsl.model.labels import Variable

Terms = tuple[tuple[int, int], ...]  # the position of a variable, and 1 or -1

_TERMS_PER_ARGUMENT = 3
_MOST_VARIABLES_IN_PAIRS = 5
_CHOICES_SAMPLED = 50_000
_LARGEST_FOLLOWED = 2**48  # so that no sum of terms overflows


class Form(NamedTuple):
    schema: int
    terms: tuple[Terms, ...]  # per argument; none in a constant one


class Template(NamedTuple):
    form: Form
    offsets: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Fits:
    """The templates that fit some of each row's choices.

    The first ids are the model's actions as they are, so the lowest id is the simplest template.
    """

    decisions: Decisions
    start: Indices  # (rows + 1,)
    template_id: Integers
    choice: Integers
    following: list[tuple[Form, Integers]]  # the further ids: each form's offsets, row by row

    def of_rows(self, rows: Integers) -> tuple[Indices, Integers, Integers]:
        """The runs of these rows: their starts, then each entry's template and choice."""
        start, at = gather_runs(self.start, rows)
        return start, self.template_id[at], self.choice[at]

    def choices(self, rows: Integers, template_id: int) -> Integers:
        """What a template takes in those of the rows that it fits."""
        _, ids, choices = self.of_rows(rows)
        return choices.compress(ids == template_id)

    def follows_a_number(self, template_id: int) -> bool:
        variables = self.decisions.variables
        terms = self.template(template_id).form.terms
        return any(is_ordered(variables[at]) for each in terms for at, _ in each)

    def template(self, template_id: int) -> Template:
        actions = self.decisions.mdp.actions
        if template_id < len(actions):
            schema = int(actions.schema[template_id])
            count = len(actions.schemas[schema].arguments)
            offsets = tuple(actions.arguments[template_id, :count].tolist())
            return Template(Form(schema, ((),) * count), offsets)
        position = template_id - len(actions)
        for form, table in self.following:
            if position < len(table):
                return Template(form, tuple(table[position].tolist()))
            position -= len(table)
        raise IndexError(template_id)


def fits_of(decisions: Decisions, forms: list[Form], allowed: Flags) -> Fits:
    """The plain actions and the templates of `forms`, over the `allowed` choices."""
    actions = decisions.mdp.actions
    row_of = owners(decisions.start)
    kept = np.flatnonzero(allowed)
    choices = [kept]
    ids: list[Integers] = [decisions.action[kept].astype(np.int64)]
    following = []
    next_id = len(actions)
    for form in forms:
        fitting = kept[actions.schema[decisions.action[kept]] == form.schema]
        offsets, is_valid = _offsets(decisions, form, row_of[fitting], fitting)
        fitting, offsets = fitting[is_valid], offsets[is_valid]
        examples, kinds = _distinct_rows(offsets)
        following.append((form, offsets[examples]))
        choices.append(fitting)
        ids.append(next_id + kinds)
        next_id += len(examples)
    choice = np.concatenate(choices)
    order = np.argsort(choice, kind="stable")
    start = starts_of(np.bincount(row_of[choice], minlength=len(decisions)))
    return Fits(decisions, start, np.concatenate(ids)[order], choice[order], following)


def promising_forms(decisions: Decisions) -> list[Form]:
    """The few forms under which many of the best choices are the same template."""
    actions = decisions.mdp.actions
    best = np.flatnonzero(decisions.is_tied)
    if len(best) > _CHOICES_SAMPLED:
        best = np.sort(np.random.default_rng(0).choice(best, _CHOICES_SAMPLED, replace=False))
    rows, schemas = owners(decisions.start)[best], actions.schema[decisions.action[best]]
    forms = []
    for schema in np.unique(schemas).tolist():
        if count := len(actions.schemas[schema].arguments):
            mine = schemas == schema
            ranked = [
                _best_terms(decisions, schema, k, rows[mine], best[mine]) for k in range(count)
            ]
            forms += [_following(schema, count, k, t) for k in range(count) for t in ranked[k]]
            if sum(map(bool, ranked)) > 1:
                forms.append(Form(schema, tuple(each[0] if each else () for each in ranked)))
    return forms


def _best_terms(
    decisions: Decisions, schema: int, position: int, rows: Integers, choices: Integers
) -> list[Terms]:
    """What one argument may follow, by the pairs of choices that this makes alike."""
    arguments = decisions.mdp.actions.schemas[schema].arguments
    stored = decisions.mdp.actions.arguments[decisions.action[choices], position]
    scored = []
    for terms in _possible_terms(decisions, arguments[position]):
        form = _following(schema, len(arguments), position, terms)
        offsets, is_valid = _offsets(decisions, form, rows, choices)
        offset = offsets[is_valid, position]
        # Pairs with equal arguments prove nothing: a constant covers them as well.
        pairs = _equal_pairs(offset) - _equal_pairs(offset, stored[is_valid])
        if pairs:
            scored.append((-pairs, len(terms), terms))
    most = _TERMS_PER_ARGUMENT if len(arguments) < 3 else 1
    return [terms for _, _, terms in sorted(scored)[:most]]


def _possible_terms(decisions: Decisions, argument: Variable) -> Iterator[Terms]:
    variables = list(enumerate(decisions.variables))[decisions.reads_step :]
    if decisions.reads_step and len(decisions.periods) == decisions.periods[-1] + 1:
        variables.insert(0, (0, decisions.variables[0]))  # each period is a single step
    alike = [
        at
        for at, each in variables
        if (each.symbols, each.is_bool, each.points)
        == (argument.symbols, argument.is_bool, argument.points)
        and max(-each.low, each.high) < _LARGEST_FOLLOWED
    ]
    if argument.symbols or argument.points:
        yield from (((at, 1),) for at in alike)
    else:
        yield from (((at, sign),) for at in alike for sign in (1, -1))
        if argument.is_bool:
            return
        elements = {at for each in decisions.sums.values() for at in each}
        wholes = [at for at in alike if at not in elements]
        paired = alike if len(alike) <= _MOST_VARIABLES_IN_PAIRS else wholes
        if len(paired) <= _MOST_VARIABLES_IN_PAIRS:
            for pair, signs in product(combinations(paired, 2), product((1, -1), repeat=2)):
                yield tuple(zip(pair, signs, strict=True))
        if len(wholes) > 2:
            yield from (tuple((at, sign) for at in wholes) for sign in (1, -1))


def _following(schema: int, count: int, position: int, terms: Terms) -> Form:
    return Form(schema, tuple(terms if k == position else () for k in range(count)))


def _offsets(
    decisions: Decisions, form: Form, rows: Integers, choices: Integers
) -> tuple[Integers, Flags]:
    """The offsets with which `form` gives each choice, and whether the language can write them."""
    actions = decisions.mdp.actions
    arguments = actions.schemas[form.schema].arguments
    offsets = actions.arguments[decisions.action[choices], : len(arguments)].astype(np.int64)
    is_valid = np.ones(len(choices), np.bool_)
    for position, (argument, terms) in enumerate(zip(arguments, form.terms, strict=True)):
        offset = offsets[:, position]
        if terms:
            is_valid &= (offset > -_LARGEST_FOLLOWED) & (offset < _LARGEST_FOLLOWED)
        for variable, sign in terms:
            offset -= sign * decisions.columns[variable][rows]
            if not is_ordered(argument) or (argument.points and not argument.points.is_even):
                is_valid &= offset == (sign < 0)  # `x` is 0 + x, and `not x` is 1 - x
    return offsets, is_valid


def _distinct_rows(table: Integers) -> tuple[Integers, Integers]:
    """The position of an example of each distinct row, and the kind of each row."""
    _, examples, kinds = np.unique(table[:, 0], return_index=True, return_inverse=True)
    for column in table.T[1:]:
        key = kinds * len(column) + np.unique(column, return_inverse=True)[1]
        _, examples, kinds = np.unique(key, return_index=True, return_inverse=True)
    return examples, kinds


def _equal_pairs(*columns: Integers) -> int:
    counts = np.bincount(_distinct_rows(np.column_stack(columns))[1])
    return int((counts * (counts - 1)).sum()) // 2
