"""A tree in words: as rules for a person, and as a `policy` declaration."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.analysis.rules.decisions import Decisions, is_ordered
from mdpdsl.analysis.rules.templates import Template, Terms
from mdpdsl.analysis.rules.tree import Tree, TreeNode
from mdpdsl.core.arrays import Integers
from mdpdsl.model.labels import Variable
from mdpdsl.model.mdp import MDP
lazy from mdpdsl.syntax import spell

_MOST_NESTED = 12  # branches within branches; a deeper tree is declared in pieces
_POLICY_NAME = "explained"


class Condition(NamedTuple):
    """What some rows have in one variable: the ends of a range of numbers, or else each value."""

    variable: Variable
    values: tuple[int, ...]
    bare: bool  # the model's states are written without the variable's name

    def text(self, most_values: int | None = None) -> str:
        name = self.variable.name
        if self.variable.is_bool:
            return name if self.values[0] else f"not {name}"
        if self.variable.symbols is None:
            low, high = map(self.variable.text, self.values)
            return f"{name} {low}" if low == high else f"{name} {low}..{high}"
        words = [spell(self.variable.text(value)) for value in self.values[:most_values]]
        if rest := len(self.values) - len(words):
            words.append(f"and {rest:,} more")
        listed = ", ".join(words)
        if self.bare:
            return listed
        return f"{name} {listed}" if len(words) == 1 else f"{name} {{{listed}}}"

    def to_dict(self) -> dict[str, Any]:
        if is_ordered(self.variable):
            return dict(zip(("low", "high"), self.variable.plain(self.values), strict=True))
        return {"values": self.variable.plain(self.values)}


class Rule(NamedTuple):
    tests: list[Condition]
    action: str
    states: int

    @property
    def condition(self) -> str:
        return " and ".join(test.text() for test in self.tests) or "always"


class Line(NamedTuple):
    """A line of the tree's outline. Only a leaf's has an action."""

    depth: int
    test: Condition | None
    action: str | None
    states: int


def rules_of(tree: Tree) -> list[Rule]:
    """A rule per leaf. Each state meets exactly one."""
    decisions = tree.fits.decisions
    rules = []
    for node, path in _walk(tree):
        if not node.children:
            tests = [_test(decisions, variable, node.rows) for variable in sorted(set(path))]
            rules.append(Rule(tests, _action(tree, node), _state_count(decisions, node)))
    return rules


def outline(tree: Tree) -> list[Line]:
    decisions = tree.fits.decisions
    return [
        Line(
            depth=max(len(path) - 1, 0),
            test=_test(decisions, path[-1], node.rows) if path else None,
            action=None if node.children else _action(tree, node),
            states=_state_count(decisions, node),
        )
        for node, path in _walk(tree)
        if path or not node.children
    ]


def _walk(tree: Tree) -> Iterator[tuple[TreeNode, tuple[int, ...]]]:
    """Each node from the top down, with the variables that were asked on the way to it."""
    variables = tree.fits.decisions.variables
    # A lone rule over one number still says its range, like any other.
    is_lone = not tree.root.children and len(variables) == 1 and is_ordered(variables[0])
    pending: list[tuple[TreeNode, tuple[int, ...]]] = [(tree.root, (0,) if is_lone else ())]
    while pending:
        node, path = pending.pop()
        yield node, path
        pending += [(child, (*path, node.variable)) for child in reversed(node.children)]


def _state_count(decisions: Decisions, node: TreeNode) -> int:
    return len(np.unique(decisions.state[node.rows])) if decisions.reads_step else len(node.rows)


def _test(decisions: Decisions, position: int, rows: Integers) -> Condition:
    variable, values = decisions.variables[position], decisions.columns[position][rows]
    bare = decisions.mdp.states.schema.bare
    if not is_ordered(variable):
        return Condition(variable, tuple(np.unique(values).tolist()), bare)
    low, high = int(values.min()), int(values.max())
    if decisions.reads_step and position == 0:  # up to the end of the last period
        high = int(decisions.periods[np.searchsorted(decisions.periods, high) + 1]) - 1
    return Condition(variable, (low, high), bare)


def _action(tree: Tree, leaf: TreeNode, in_code: bool = False) -> str:
    decisions = tree.fits.decisions
    template: Template = tree.fits.template(leaf.template_id)
    schema = decisions.mdp.actions.schemas[template.form.schema]
    name = spell(schema.name) if in_code else schema.name
    constant = partial(_constant, decisions.mdp) if in_code else Variable.text
    parts = zip(schema.arguments, template.form.terms, template.offsets, strict=True)
    written = [
        _sum(decisions, argument, terms, offset) if terms else constant(argument, offset)
        for argument, terms, offset in parts
    ]
    # Without spaces, a plain action reads as its label does everywhere else.
    comma = ", " if in_code or any(template.form.terms) else ","
    return replace(schema, name=name).call(written, comma)


def _constant(mdp: MDP, variable: Variable, stored: int) -> str:
    """A value as the model's text must write it."""
    text = variable.text(stored)
    if variable.symbols is None:
        return text
    return f'"{text}"' if _is_hidden(mdp, text) else spell(text)


def _is_hidden(mdp: MDP, name: str) -> bool:
    """Whether the model's own name hides a symbol or a built-in."""
    schema = mdp.states.schema
    is_variable = any(name == each.name for each in schema.variables) or name in schema.arrays
    return is_variable or name in mdp.params or name in mdp.formulas


def _sum(decisions: Decisions, argument: Variable, terms: Terms, offset: int) -> str:
    added = [decisions.variables[at].name for at, sign in terms if sign > 0]
    taken = [decisions.variables[at].name for at, sign in terms if sign < 0]
    if not is_ordered(argument):
        return added[0] if added else f"not {taken[0]}"
    if offset:
        spelt = argument.points.distance_text if argument.points else str
        (added if offset > 0 else taken).append(spelt(abs(offset)))
    if not added:
        return "-" + " - ".join(taken)
    return " - ".join([" + ".join(added), *taken])


def declaration(tree: Tree) -> str | None:
    """The rules as a policy to append to the model's text; None if that hides their `step`."""
    mdp = tree.fits.decisions.mdp
    symbols = (each.symbols or () for each in _all_variables(mdp))
    if tree.fits.decisions.reads_step and (
        _is_hidden(mdp, "step") or any("step" in each for each in symbols)
    ):
        return None
    name = _POLICY_NAME
    while name in mdp.policies:
        name += "_again"
    lines = _Declarer(tree).expression(tree.root)
    if len(lines) == 1:
        return f"policy {name} = {lines[0]}"
    return "\n".join([f"policy {name} = (", *_indented(lines), ")"])


def _all_variables(mdp: MDP) -> Iterator[Variable]:
    yield from mdp.states.schema.variables
    for schema in mdp.actions.schemas:
        yield from schema.arguments


class _Declarer:
    """Writes nested conditionals that stay within the language's limit on nesting.

    From a tree that is too deep it takes a branch with about half of the leaves, and asks first
    whether the state lies in that one. The two halves are then written in the same way.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._decisions = tree.fits.decisions
        self._taken: set[TreeNode] = set()  # asked for earlier, so no state gets here

    def expression(self, node: TreeNode) -> list[str]:
        if not node.children:
            return [_action(self._tree, node, in_code=True)]
        cases = []
        while self._height(node) > _MOST_NESTED and (half := self._half(node)):
            branch, condition = half
            cases.append((condition, self.expression(branch)))
            self._taken.add(branch)
        *children, last = self._children(node)
        cases += [(self._asks(node, child), self.expression(child)) for child in children]
        lines: list[str] = []
        for condition, body in cases:
            lines += _bracketed(f"{'else ' if lines else ''}if {condition} then ", body)
        return (
            lines + _bracketed("else ", self.expression(last)) if lines else self.expression(last)
        )

    def _children(self, node: TreeNode) -> list[TreeNode]:
        return [child for child in node.children if child not in self._taken]

    def _levels(self, node: TreeNode) -> Iterator[list[TreeNode]]:
        level = [node]
        while level:
            yield level
            level = [child for each in level for child in self._children(each)]

    def _height(self, node: TreeNode) -> int:
        return sum(1 for _ in self._levels(node))

    def _half(self, node: TreeNode) -> tuple[TreeNode, str] | None:
        """The highest branch on the heaviest path that has at most half of the nodes."""
        size: dict[TreeNode, int] = {}
        for level in reversed(list(self._levels(node))):
            size.update({each: 1 + sum(size[c] for c in self._children(each)) for each in level})
        whole = size[node]
        conditions: list[str] = []
        while size[node] > whole // 2 or not conditions:
            children = self._children(node)
            heaviest = max(children, key=size.__getitem__)
            conditions.append(self._is_in(node.variable, heaviest))
            parent, node = node, heaviest
        return (node, " and ".join(conditions)) if len(self._children(parent)) > 1 else None

    def _asks(self, node: TreeNode, child: TreeNode) -> str:
        """The condition for a child, once those before it are ruled out."""
        test = _test(self._decisions, node.variable, child.rows)
        if is_ordered(test.variable):
            return f"{test.variable.name} <= {test.variable.text(test.values[1])}"
        return self._is_in(node.variable, child)

    def _is_in(self, position: int, node: TreeNode) -> str:
        test = _test(self._decisions, position, node.rows)
        variable = test.variable
        if variable.is_bool:
            return test.text()
        if variable.points:
            low, high = map(variable.text, test.values)
            return f"{variable.name} >= {low} and {variable.name} <= {high}"
        if is_ordered(variable):
            return f"{variable.name} in {test.values[0]}..{test.values[1]}"
        words = ", ".join(_constant(self._decisions.mdp, variable, value) for value in test.values)
        return (
            f"{variable.name} == {words}"
            if len(test.values) == 1
            else f"{variable.name} in {{{words}}}"
        )


def _bracketed(opening: str, body: list[str]) -> list[str]:
    return [opening + body[0]] if len(body) == 1 else [f"{opening}(", *_indented(body), ")"]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
