"""Random models that are well typed. About a quarter have a fault of evaluation somewhere."""

import re

from tests.compiler.internals import DIRECTIONS
from tests.naive.random_expressions import Expressions, Scope

COLOURS = ("red", "green", "blue")
PLACES = ("home", "away", "start", "cost")


class Generator(Expressions):
    def __init__(self, rng):
        super().__init__(rng)
        self.variables = {}  # name: (kind, highest value)
        self.draws_left = 0
        self.lines = [
            f"param size = {rng.randint(1, 3)}",
            "param rate = 0.75",
            "param counts = [2, 0, size, 1]",
            "param ragged = [[1, 0], [0, 2, size]]",
        ]

    def model(self):
        rng = self.rng
        shape = self.shape_of_model()
        declarations, s = self.states(shape)
        for _ in range(rng.randint(0, 2)):
            name, inner = self.fresh("f"), s.plus("a", "integers").plus("b", "integers")
            self.lines.append(f"let {name}(a, b) = {self.integer(inner)}")
            self.functions.append(name)
        if self.chance(0.3):
            self.lines.append(f"let level = {self.integer(s)}")
            s = s.plus("level", "integers")
        if shape != "table" and self.chance(0.15):
            self.lines.append(f"where {self.bool(s, 1)} or {self.bool(s, 1)}")
        acting = self.objective(s, is_reachable=self.start(s))
        for_always = [v for v in self.variables if self.chance(0.3)] * (shape != "table")
        actions = [self.action(acting, shape, for_always) for _ in range(rng.randint(1, 3))]
        if not self.chance(3 * self.risk):
            actions.append((f"action rest {{ cost {self.real(acting, 1)} }}", lambda: "rest"))
        if for_always or self.chance(0.2):
            self.draws_left = 1
            self.lines.append(f"always {self.block(acting, for_always, 1, moves=False)}")
        self.policies(acting, [call for _, call in actions])
        # The order of variables and of actions counts; that of the other lines does not.
        return "\n".join(declarations + self.lines[::-1] + [text for text, _ in actions]) + "\n"

    def shape_of_model(self):
        return self.rng.choice(["variables", "variables", "variables", "grid", "table"])

    def states(self, shape):
        rng, lines, s = self.rng, [], Scope()
        if shape == "table":
            self.variables["state"] = (PLACES, None)
            return [f"states {', '.join(PLACES)}"], s.plus("state", PLACES, True)
        if shape == "grid":
            self.has_grid = True
            lines.append(f'grid """\n  S . {rng.choice(".#")}\n  {rng.choice(".#")} G .\n"""')
            s = s.plus("row", "integers").plus("col", "integers").plus('(cell == "G")', "bools")
        for name in ["x", "y", "z"][: rng.randint(0, 1) if self.has_grid else rng.randint(1, 3)]:
            high = rng.choice(["2", "size"])
            kind, domain = rng.choice(
                [("integers", f"-1..{high}")] * 4
                + [("bools", "bool"), (COLOURS, "{red, green, blue}"), (DIRECTIONS, "direction")]
            )
            self.variables[name] = (kind, high)
            lines.append(f"state {name}: {domain}")
            s = s.plus(name, kind, True)
        return lines, s

    def start(self, s):
        """Whether the model keeps only the reachable states."""
        if self.chance(0.4):
            return False
        if self.has_grid or self.chance(0.5):
            self.lines.append(f"start {self.bool(s, 1)}, {self.bool(s, 1)}")
        else:
            functions, self.functions = self.functions, []
            so_far, settings = Scope(), []
            for name, (kind, _) in self.variables.items():
                settings.append(self.setting(name, so_far, in_start=True).replace("'", ""))
                so_far = so_far.plus(name, kind, True)
            self.lines.append(f"start {{ {'; '.join(settings)} }}")
            self.functions = functions
        is_reachable = self.chance(0.5)
        self.lines += ["reachable"] * is_reachable
        return is_reachable

    def objective(self, s, is_reachable):
        """Gives the scope of actions."""
        criterion = self.rng.choice(["discount 0.9", "discount 1", "average", "horizon 2"])
        if criterion != "average":
            for _ in range(self.rng.choice([0, 0, 1, 2])):
                worth = f" value {self.real(s, 1)}" * self.chance(0.6)
                self.lines.append(f"terminal {self.bool(s, 1)} and {self.bool(s, 1)}{worth}")
        is_finite = criterion == "horizon 2"
        self.lines.append(
            criterion + f" value {self.real(s, 1)}" * (is_finite and self.chance(0.6))
        )
        if self.chance(0.25):
            self.lines += ["minimize", "always { cost 1 }"]
        return s.plus("step", "integers") if is_finite and not is_reachable else s

    def action(self, s, shape, reserved):
        """Its text, and what makes a call of it."""
        rng, name, outer, arguments, kinds = self.rng, self.fresh("act"), s, [], []
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            argument = self.fresh("arg")
            kind, declared = self.argument(s)
            arguments.append(argument + declared)
            kinds.append(kind)
            s = s.plus(argument, kind, True)
        heading = name + f"({', '.join(arguments)})" * bool(arguments)
        heading += f" when {self.bool(s)}" * self.chance(0.35)
        self.draws_left = 3
        if shape == "table" and self.chance(0.7):
            body = self.rows(s)
        else:
            body = self.block(s, [v for v in self.variables if v not in reserved], 2, self.has_grid)

        def call():
            return name + f"({', '.join(self.of(k, outer, 0) for k in kinds)})" * bool(kinds)

        return f"action {heading} {body}", call

    def argument(self, s):
        """Its kind, and what follows its name."""
        rng = self.rng
        kind, domain = rng.choice(
            [("integers", f"{rng.choice(['0', '-1'])}..{self.integer(s, 1)} % 3 - 1")] * 3
            + [("bools", "bool"), (COLOURS, "{red, green, blue}"), (DIRECTIONS, "direction")]
        )
        return kind, f": {domain}"

    def rows(self, s):
        rows = []
        for sources in self.rng.choice([["home, away"], ["start", "cost, home"], PLACES]):
            for chance in self.chances(s):
                row = f"{sources} -> {self.rng.choice(PLACES)} prob {chance}"
                row += f" reward {self.real(s, 1)}" * self.chance(0.6)
                rows.append(row + f" cost {self.real(s, 0)}" * self.chance(0.3))
        return "{\n" + "\n".join(rows) + "\n}"

    def setting(self, name, s, in_start=False):
        kind, high = self.variables[name]

        def value():
            if kind != "integers":
                return self.of(kind, s)
            if self.chance(self.risk):
                return self.integer(s) + " / 2" * self.chance(0.3)
            return self.rng.choice(["clamp({}, -1, {})", "{} % ({} + 1)"]).format(
                self.integer(s), high
            )

        if self.chance(0.7):
            return f"{name}' = {value()}"
        if kind == "integers" and self.chance(0.3):
            return f"{name}' ~ binomial({high}, {self.probability(s)})"
        return f"{name}' ~ {self.table(s, value)}"

    def block(self, s, unset, depth, moves):
        """`unset` has the variables that it may set, and `moves` says whether it may move."""
        rng, lines, unset = self.rng, [], list(unset)
        for _ in range(rng.randint(1, 5)):
            what = rng.choice(["let", "draw", "draw", "set", "set", "pay", "if", "move"])
            kind = rng.choice(["integers", "integers", "integers", "bools", "reals", DIRECTIONS])
            if what == "let":
                lines.append(f"let {(name := self.fresh('v'))} = {self.of(kind, s)}")
                s = s.plus(name, kind)
            elif what == "draw" and self.draws_left:
                self.draws_left -= 1
                distribution = self.distribution(kind, s, may_be_unbounded=self.draws_left == 2)
                lines.append(f"{(name := self.fresh('d'))} ~ {distribution}")
                s = s.plus(name, kind)
            elif what == "set" and unset:
                name = unset.pop(rng.randrange(len(unset)))
                lines.append(self.setting(name, s))
                s = s.plus(name + "'", self.variables[name][0])
            elif what == "move" and moves:
                lines.append(f"move {self.symbol(s, DIRECTIONS)}")
                s, moves = s.plus("row'", "integers").plus('(cell\' == "G")', "bools"), False
            elif what == "if" and depth:
                inner = [v for v in unset if self.chance(0.6)]
                inner_moves = moves and self.chance(0.5)
                lines.append(self.branches(s, inner, depth - 1, inner_moves))
                unset, moves = [v for v in unset if v not in inner], moves and not inner_moves
                for name in inner:
                    is_read = re.search(f"{name}'(?! [=~] )", "".join(lines))
                    if not is_read and self.chance(2 * self.risk):  # it may be set twice
                        lines.append(f"if {self.bool(s, 1)} {{ {self.setting(name, s)} }}")
                    s = s.plus(name + "'", self.variables[name][0])
            else:
                line, s = self.other_statement(s)
                lines.append(line)
        return "{\n" + "\n".join(lines) + "\n}"

    def other_statement(self, s):
        """One that sets no variable, and the scope after it."""
        return f"{self.rng.choice(['reward', 'cost'])} {self.real(s)}", s

    def branches(self, s, unset, depth, moves):
        count = self.rng.randint(1, 2)
        parts = [f"if {self.bool(s)} {self.block(s, unset, depth, moves)}" for _ in range(count)]
        if self.chance(0.5):
            parts.append(self.block(s, unset, depth, moves))
        return self.rng.choice([" else ", "\nelse "]).join(parts)

    def policies(self, s, calls):
        def call():
            return self.rng.choice([*calls, calls[-1]])()

        if self.chance(0.3):
            self.lines.append(f"policy rule = if {self.bool(s, 1)} then {call()} else {call()}")
        if self.chance(0.3):
            self.lines.append(f"policy mixed ~ {self.table(s, call)}")


def random_model(rng):
    return Generator(rng).model()
