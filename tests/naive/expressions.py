"""Expressions and distributions of the parse tree, one value at a time, in plain Python."""

import itertools
import math
import operator

import numpy as np

from tests.naive.distributions import between_points, named_distribution, rescaled
from tests.naive.values import Array, checked, look_up, mapped, require, whole

DIRECTIONS = ["up", "right", "down", "left"]
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def normalize(weights):
    require(weights and sum(weights) != 0, "nothing to normalize")
    return [weight / sum(weights) for weight in weights]


def turn(quarters):
    return lambda heading: DIRECTIONS[(DIRECTIONS.index(heading) + quarters) % 4]


def spaced(low, high, count):
    require(whole(count) > 1 or (count == 1 and low == high), "no ends")
    return [low + (high - low) * i / max(count - 1, 1) for i in range(whole(count))]


def rouwenhorst(count, rho):
    """By the recursion of Kopecky and Suen (2010)."""
    stay, chances = (1 + rho) / 2, np.ones((1, 1))
    for _ in range(count - 1):
        corners = itertools.product([(0, 1), (1, 0)], repeat=2)
        chances = sum(
            np.pad(chances, at) * (stay if at[0] == at[1] else 1 - stay) for at in corners
        )
        chances[1:-1] /= 2
    return chances.tolist()


FUNCTIONS = {
    "min": min,
    "max": max,
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda x: math.floor(x + 0.5),
    "sqrt": math.sqrt,
    "exp": lambda x: math.exp(x) if x < 709.7 else math.inf,
    "log": lambda x: math.log(x) if x else -math.inf,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "sum": sum,
    "prod": math.prod,
    "any": any,
    "all": all,
    "len": len,
    "linspace": spaced,
    "geomspace": lambda low, high, n: [low * (high / low) ** x for x in spaced(0, 1, n)],
    "nearest": lambda x, points: min(points, key=lambda point: (abs(point - x), -point)),
    "rouwenhorst": rouwenhorst,
    "normalize": normalize,
    "turn_right": turn(1),
    "reverse": turn(2),
    "turn_left": turn(3),
}


class Evaluator:
    """`names` maps the state's variables, `x'`, `step` and the local names to their values."""

    def __init__(self, definitions, domains, grid):
        self.definitions = definitions
        self.domains = domains  # of the variables and arguments that hold symbols
        self.grid = grid
        self.arrays = {}  # of each array of variables, the names of its elements

    def value(self, node, names):
        return getattr(self, "_" + node.kind)(node, names)

    def values(self, nodes, names):
        return [self.value(node, names) for node in nodes]

    def holds(self, node, names):
        result = self.value(node, names)
        return names["state"] == result if isinstance(result, str) else result

    def span_of(self, node, names):
        low, high = map(whole, self.values(node.args, names))
        return range(low, high + 1)

    def collection(self, node, names):
        if node.kind == "range":
            return self.span_of(node, names)
        if node.kind == "name" and node.value == "direction":
            return DIRECTIONS
        return self.values(node.args, names) if node.kind == "set" else self.value(node, names)

    def array(self, axes, names, element):
        """`element` takes the names, with the indices among them, and the indices as text."""
        if not axes:
            return element(names, "")
        is_named = axes[0].kind == "in"
        name, among = (axes[0].args[0].value, axes[0].args[1]) if is_named else ("", axes[0])
        keys = self.collection(among, names)
        if keys and isinstance(keys[0], str):
            self.domains[name] = keys

        def part(key):
            def inner(names, text):
                return element(names, f"[{key}]{text}")

            return self.array(axes[1:], names | {name: key}, inner)

        return Array(map(part, keys), keys)

    def cell_at(self, row, col):
        inside = 0 <= row < len(self.grid) and 0 <= col < len(self.grid[0])
        return self.grid[row][col] if inside else "#"

    def _const(self, node, names):
        return node.value

    _string = _const

    def _name(self, node, names):
        if node.value in names:
            return names[node.value]
        if node.value in self.arrays:
            return mapped(names.__getitem__, self.arrays[node.value])
        if node.value in self.definitions:
            return self.value(self.definitions[node.value].args[1], names)
        if node.value == "inf":
            return math.inf
        return self.cell_at(names["row"], names["col"]) if node.value == "cell" else node.value

    def _next(self, node, names):
        def following(name):
            return names.get(name + "'", names[name])

        if node.value == "cell":
            return self.cell_at(following("row"), following("col"))
        return mapped(following, self.arrays.get(node.value, node.value))

    def _call(self, node, names):
        if node.value in self.definitions:
            _, body, *parameters = self.definitions[node.value].args
            pairs = zip(parameters, node.args, strict=True)
            return self.value(body, Lazy(self, names, {each.value: arg for each, arg in pairs}))
        arguments = self.values(node.args, names)
        if node.value == "cell_at":
            return self.cell_at(*map(whole, arguments))
        if node.value in FUNCTIONS:
            return checked(FUNCTIONS[node.value], *arguments)
        return label(node.value, arguments)

    def _or(self, node, names):
        return any(self.holds(each, names) for each in node.args)

    def _and(self, node, names):
        return all(self.holds(each, names) for each in node.args)

    def _not(self, node, names):
        return not self.holds(node.args[0], names)

    def _product(self, node, names):
        result, *rest = self.values(node.args, names)
        for sign, operand in zip(node.value, rest, strict=True):
            result = checked(OPERATORS[sign], result, operand)
        return result

    _sum = _product

    def _neg(self, node, names):
        return checked(operator.neg, self.value(node.args[0], names))

    def _pow(self, node, names):
        return checked(operator.pow, *self.values(node.args, names))

    def _compare(self, node, names):
        return OPERATORS[node.value](*self.values(node.args, names))

    def _in(self, node, names):
        element, group = self.value(node.args[0], names), node.args[1]
        members = self.values(group.args, names)
        inside = (
            members[0] <= element <= members[1] if group.kind == "range" else element in members
        )
        return inside == (node.value == "in")

    def _if(self, node, names):
        for test, result in zip(node.args[:-1:2], node.args[1::2], strict=True):
            if self.holds(test, names):
                return self.value(result, names)
        return self.value(node.args[-1], names)

    def _list(self, node, names):
        return self.values(node.args, names)

    def _list_loop(self, node, names):
        element, *tests, name, among = node.args
        passes = (names | {name.value: each} for each in self.collection(among, names))
        return [self.value(element, p) for p in passes if all(self.holds(t, p) for t in tests)]

    def _index(self, node, names):
        return self.entry(self.value(node.args[0], names), node.args[1], names)

    def entry(self, items, node, names):
        key = self.value(node, names)
        if isinstance(key, str) and key not in getattr(items, "keys", ()):
            key = self.domains[node.value].index(key)
        return look_up(items, key)

    def _slice(self, node, names):
        items = self.value(node.args[0], names)
        return [look_up(items, key) for key in self.span_of(node.args[1], names)]

    def draw(self, node, names, domain=None):
        """The values of positive probability, each with it. `domain` is that of what it sets."""
        if node.kind == "call":
            arguments = [
                self.span_of(each, names) if each.kind == "range" else self.value(each, names)
                for each in node.args
            ]
            if node.value == "between" and isinstance(domain, list):
                return between_points(arguments[0], domain)
            arguments += [domain] * (node.value in ("normal", "gamma") and len(arguments) == 2)
            hashable = [tuple(each) if isinstance(each, list) else each for each in arguments]
            return named_distribution(node.value, *hashable)
        if node.kind == "table":
            entries = [(v, p, names) for v, p in zip(node.args[::2], node.args[1::2], strict=True)]
        else:
            value, chance, name, span = node.args
            entries = [
                (value, chance, names | {name.value: i}) for i in self.collection(span, names)
            ]
        weighted = rescaled([((v, scope), self.value(p, scope)) for v, p, scope in entries])
        return [(self.value(*entry), chance) for entry, chance in weighted]


class Lazy:
    """The names inside a formula: an argument is evaluated only where its parameter is used."""

    def __init__(self, evaluator, outer, arguments, loops=None):
        self.evaluator, self.outer, self.arguments = evaluator, outer, arguments
        self.loops = loops or {}

    def __contains__(self, name):
        return name in self.loops or name in self.arguments or name in self.outer

    def __getitem__(self, name):
        if name in self.loops:
            return self.loops[name]
        if name in self.arguments:
            return self.evaluator.value(self.arguments[name], self.outer)
        return self.outer[name]

    def get(self, name, default):
        return self[name] if name in self else default

    def __or__(self, more):
        return Lazy(self.evaluator, self.outer, self.arguments, self.loops | more)


def text_of(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{','.join(map(text_of, value))}]"
    return value if isinstance(value, str) else f"{value + 0:g}"


def label(action, arguments):
    return f"{action}({','.join(map(text_of, arguments))})" if arguments else action
