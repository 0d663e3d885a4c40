"""A model, state by state and outcome by outcome. It shares only the parser with the product."""

import itertools
import math
from collections import defaultdict

from tests.naive.distributions import rescaled
from tests.naive.expressions import DIRECTIONS, Evaluator, label, text_of
from tests.naive.values import Array, Refusal, leaves, mapped, paired, require
from tests.syntax import internals

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


def conjuncts(node):
    if node and node.kind == "and":
        return [each for part in node.args for each in conjuncts(part)]
    return [node] if node else []


def reads(node, names):
    if node.kind == "name":
        return node.value in names
    return any(reads(each, names) for each in node.args)


def filled(shape, values):
    remaining = iter(values)
    return mapped(lambda _: next(remaining), shape)


def in_turn(values, once, names):
    """Every way through one pass for each value."""
    ways = [(1.0, names, 0.0)]
    for value in values:
        ways = [
            (chance * more_chance, after, reward + more_reward)
            for chance, before, reward in ways
            for more_chance, after, more_reward in once(value, before)
        ]
    return ways


def payable(amount):
    require(amount < math.inf, "infinitely good")
    return amount


class Model:
    """States are tuples of plain values. Rewards have the sign of `reward`.

    `choices[step][state][action]` is (expected reward, {successor: probability}).
    """

    def __init__(self, text):
        self.nodes = defaultdict(list)
        declarations = internals.declarations(text)
        for node in declarations:
            self.nodes[node.kind].append(node)
        definitions = {n.args[0].value: n for n in self.nodes["param"] + self.nodes["let"]}
        self.run = Evaluator(definitions, {}, None)
        for param in self.nodes["param"]:
            self.run.value(param.args[1], {})
        self.domains = {}
        for node in declarations:
            self.declare(node)
        self.sign = -1 if self.nodes["minimize"] else 1
        reads_step = any(n.value == "step" for each in declarations for n in each.walk())
        self.steps = self.run.value(self.nodes["horizon"][0].args[1], {}) if reads_step else 1
        self.space = [s for s in itertools.product(*self.domains.values()) if self.exists(s)]
        require(self.space, "no states")
        self.legal = set(self.space)
        self.start = self.start_distribution()
        self.terminal = {}
        self.choices = [{} for _ in range(self.steps)]
        self.explore()
        self.states = [s for s in self.space if s in self.terminal or s in self.choices[0]]
        self.final = self.final_values()

    def declare(self, node):
        if node.kind == "state":
            name = node.args[0].value

            def element(names, indices):
                self.domains[name + indices] = self.domain(node, names)
                require(self.domains[name + indices], "empty domain")
                return name + indices

            if isinstance(elements := self.run.array(node.args[2:], {}, element), Array):
                self.run.arrays[name] = elements
        elif node.kind == "states":
            self.domains["state"] = self.run.domains["state"] = [n.value for n in node.args]
        elif node.kind == "grid":
            self.run.grid = [row for row in node.value.replace(" ", "").split("\n") if row]
            self.domains["row"] = range(len(self.run.grid))
            self.domains["col"] = range(len(self.run.grid[0]))

    def domain(self, declaration, names):
        name, node = declaration.args[:2]
        if node.kind == "range":
            return self.run.span_of(node, names)
        if node.value == "bool":
            return [False, True]
        if node.kind != "set" and node.value != "direction":
            return list(self.run.value(node, names))
        self.run.domains[name.value] = [each.value for each in node.args] or DIRECTIONS
        return self.run.domains[name.value]

    def names(self, state):
        return dict(zip(self.domains, state, strict=True))

    def label(self, state):
        if self.nodes["states"]:
            return state[0]
        return ",".join(f"{name}={text_of(value)}" for name, value in self.names(state).items())

    def exists(self, state):
        names = self.names(state)
        if self.run.grid and self.run.cell_at(names["row"], names["col"]) == "#":
            return False
        return all(self.run.holds(node.args[0], names) for node in self.nodes["where"])

    def start_distribution(self):
        chances = defaultdict(float)
        for node in self.nodes["start_block"]:
            for chance, names, _ in self.execute(node.args[0].args, {}, in_start=True):
                chances[self.state_of(names[name] for name in self.domains)] += chance
        if conditions := [each for node in self.nodes["start"] for each in node.args]:
            met = [
                s for s in self.space if any(self.run.holds(c, self.names(s)) for c in conditions)
            ]
            require(met, "no start")
            return dict.fromkeys(met, 1 / len(met))
        return dict(chances)

    def state_of(self, values):
        state = tuple(values)
        require(state in self.legal, "illegal successor")
        return state

    def explore(self):
        pending = list(self.start if self.nodes["reachable"] else self.space)
        seen = set(pending)
        while pending:
            state = pending.pop()
            if self.is_terminal(state):
                continue
            for step, choices in enumerate(self.choices):
                choices[state] = dict(self.actions(self.names(state) | {"step": step}))
                require(choices[state], "no action")
                for _, successors in choices[state].values():
                    pending += successors.keys() - seen
                    seen.update(successors)

    def worth(self, node, state):
        return payable(self.sign * self.run.value(node, self.names(state))) if node else 0

    def is_terminal(self, state):
        for node in self.nodes["terminal"]:
            if any(self.run.holds(each, self.names(state)) for each in node.args[1:]):
                self.terminal[state] = self.worth(node.args[0], state)
                return True
        return False

    def final_values(self):
        for node in self.nodes["horizon"]:
            return [
                self.terminal[s] if s in self.terminal else self.worth(node.args[0], s)
                for s in self.states
            ]
        return None

    def argument_values(self, argument, names):
        domains = self.run.array(argument.args[2:], names, lambda n, _: (self.domain(argument, n),))
        return [
            filled(domains, each) for each in itertools.product(*(d for (d,) in leaves(domains)))
        ]

    def bindings(self, arguments, guard, names):
        if not arguments:
            yield names
            return
        unknown = [each.args[0].value for each in arguments]
        try:
            values = self.argument_values(arguments[0], names)
        except Refusal:
            early = itertools.takewhile(lambda part: not reads(part, unknown), conjuncts(guard))
            if all(self.run.holds(part, names) for part in early):
                raise
            return
        for value in values:
            yield from self.bindings(arguments[1:], guard, names | {unknown[0]: value})

    def actions(self, state_names):
        for node in self.nodes["action"]:
            name, guard, block, *arguments = node.args
            for names in self.bindings(arguments, guard, state_names):
                if guard and not self.run.holds(guard, names):
                    continue
                is_table = any(each.kind == "row" for each in block.args)
                if outcomes := list((self.rows if is_table else self.execute)(block.args, names)):
                    values = [names[each.args[0].value] for each in arguments]
                    yield label(name.value, values), self.choice(outcomes)

    def choice(self, outcomes):
        always = [each for node in self.nodes["always"] for each in node.args[0].args]
        expected, successors = 0.0, defaultdict(float)
        for chance, names, reward in outcomes:
            for more_chance, final, more_reward in self.execute(always, names):
                successor = self.state_of(final.get(v + "'", final[v]) for v in self.domains)
                successors[successor] += chance * more_chance
                expected += chance * more_chance * (reward + more_reward)
        return expected, successors

    def rows(self, rows, names):
        entries = []
        for row in rows:
            if names["state"] in [each.value for each in row.args[1:]]:
                clauses = {each.kind: each.args[0] for each in row.value}
                chance = self.run.value(clauses.pop("prob"), names) if "prob" in clauses else 1
                entries.append(((row.args[0].value, clauses), chance))
        for (target, clauses), chance in rescaled(entries) if entries else ():
            reward = sum(self.payment(kind, amount, names) for kind, amount in clauses.items())
            yield chance, names | {"state'": target}, reward

    def payment(self, kind, amount, names):
        return payable(self.run.value(amount, names) * (1 if kind == "reward" else -1))

    def execute(self, statements, names, in_start=False):
        """Every way through the statements: its chance, the names at its end, and its reward."""
        if not statements:
            yield 1.0, names, 0.0
            return
        for chance, after, reward in self.statement(statements[0], names, in_start):
            for more_chance, final, more_reward in self.execute(statements[1:], after, in_start):
                yield chance * more_chance, final, reward + more_reward

    def statement(self, node, names, in_start):
        run = self.run
        if node.kind in ("reward", "cost"):
            return [(1.0, names, self.payment(node.kind, node.args[0], names))]
        if node.kind == "if_statement":
            pairs = zip(node.args[:-1:2], node.args[1::2], strict=True)
            block = next((block for test, block in pairs if run.holds(test, names)), node.args[-1])
            return self.execute(block.args if block else [], names, in_start)
        if node.kind == "move":
            down, right = MOVES[run.value(node.args[0], names)]
            row, col = names["row"] + down, names["col"] + right
            if run.cell_at(row, col) == "#":
                row, col = names["row"], names["col"]
            require("row'" not in names and "col'" not in names, "set twice")
            return [(1.0, names | {"row'": row, "col'": col}, 0.0)]
        if node.kind == "for_statement":
            block, name, among = node.args
            values = run.collection(among, names)
            return self.passes(name.value, values, block.args, names, in_start)
        target, source, *indices = node.args
        is_variable = target.value in self.domains or target.value in run.arrays
        if is_variable:
            return self.setting(node, run.arrays.get(target.value, target.value), indices, names)
        if node.kind == "let":
            return [(1.0, names | {target.value: run.value(source, names)}, 0.0)]
        draws = run.array(indices, names, lambda inner, _: (run.draw(source, inner),))
        return [
            (
                math.prod(chance for _, chance in joint),
                names | {target.value: filled(draws, [value for value, _ in joint])},
                0.0,
            )
            for joint in itertools.product(*(outcomes for (outcomes,) in leaves(draws)))
        ]

    def passes(self, name, values, statements, names, in_start):
        def once(value, names):
            return self.execute(statements, names | {name: value}, in_start)

        return in_turn(values, once, names)

    def setting(self, node, part, indices, names):
        """`part` has the names of the elements that the earlier indices have left."""
        run, (target, source) = self.run, node.args[:2]
        if indices and indices[0].kind == "in":
            name, among = indices[0].args

            def once(value, names):
                inner = names | {name.value: value}
                return self.setting(node, run.entry(part, name, inner), indices[1:], inner)

            return in_turn(run.collection(among, names), once, names)
        if indices:
            return self.setting(node, run.entry(part, indices[0], names), indices[1:], names)
        domain = None if isinstance(part, Array) else self.domains[part]
        is_drawn, prime = node.kind == "draw", "'" * (target.kind == "next")
        drawn = run.draw(source, names, domain) if is_drawn else [(run.value(source, names), 1.0)]
        require(not any(name + prime in names for name in leaves(part)), "set twice")
        return [
            (chance, names | {name + prime: each for name, each in paired(part, value)}, 0.0)
            for value, chance in drawn
        ]

    def policy(self, node, step):
        """{(state, action): chance}, or None if the policy is faulty."""
        chances = defaultdict(float)
        try:
            for state, actions in self.choices[step].items():
                names, rule = self.names(state) | {"step": step}, node.args[1]
                drawn = self.run.draw(rule, names) if node.value == "~" else None
                for action, chance in drawn or [(self.run.value(rule, names), 1.0)]:
                    require(action in actions, "unavailable action")
                    chances[state, action] += chance
        except Refusal:
            return None
        return chances
