"""Random models with arrays, loops, infinities and real grids, which are dyadic and so exact."""

from tests.naive.generator import COLOURS, Generator
from tests.naive.random_expressions import Scope, Shape

RANGES = [("1", "2"), ("0", "1"), ("2", "size"), ("-1", "size - 2")]
GRIDS = ["[-1, 0, 0.5, 2]", "linspace(0, 1, 3)", "geomspace(1, 4, 3)", "[0, 2, 5]", "levels"]
PAIR = Shape("integers", (("0", "1"),))


def indices(axis):
    return "{red, green, blue}" if axis == COLOURS else "..".join(axis)


class ArrayGenerator(Generator):
    def __init__(self, rng):
        super().__init__(rng)
        self.lines += [
            "param levels = [x / 2 for x in counts[1..1]]" if self.chance(0.1) else
            "param levels = [x / 2 for x in 0..3 if x != size]",
            "let second(xs) = xs[1]",
        ]  # fmt: skip

    def states(self, shape):
        rng, s = self.rng, Scope()
        grid = rng.choice(GRIDS)
        self.variables["w"] = ("reals", grid)
        kind = rng.choice(["integers", "integers", "bools"])
        axes = rng.choice([(each,) for each in RANGES] + [(COLOURS,), (RANGES[0], ("1", "j0"))])
        self.variables["q"] = (Shape(kind, axes), "1")
        domain = (
            "bool" if kind == "bools" else rng.choice(["0..1", "-(j0 == j0)..1"][: 3 - len(axes)])
        )
        lines = [f"state w: {grid}", f"state q{self.brackets(axes)}: {domain}"]
        return lines, s.plus("w", "reals").plus("q", self.variables["q"][0])

    def shape_of_model(self):
        return "variables"

    def brackets(self, axes):
        return "".join(f"[j{place} in {indices(axis)}]" for place, axis in enumerate(axes))

    def argument(self, s):
        if self.chance(0.3):
            return "reals", f": {self.rng.choice(GRIDS[:2])}"
        if self.chance(0.6):
            return super().argument(s)
        axis = self.rng.choice(RANGES)
        name = self.fresh("a")
        domain = (
            f"[{name} in {indices(axis)}]: 0..abs({self.integer(s.plus(name, 'integers'), 0)}) % 2"
        )
        return Shape("integers", (axis,)), domain

    def of(self, kind, s, depth=2):
        if not isinstance(kind, Shape):
            return super().of(kind, s, depth)
        return f"[{self.integer(s, depth)} % 2 for {self.fresh('i')} in {indices(kind.axes[0])}]"

    def index(self, axis, s):
        """Mostly within the axis, unless that is empty."""
        if axis == COLOURS:
            return self.symbol(s, COLOURS, 1)
        low, high = (each if each != "j0" else "1" for each in axis)
        if self.chance(2 * self.risk):
            return self.integer(s, 0)
        return self.rng.choice([low, high, f"clamp({self.integer(s, 0)}, {low}, {high})"])

    def row(self, s):
        """An array of one axis, the kind of its elements, and that axis."""
        name, shape = self.rng.choice(s.arrays)
        for axis in shape.axes[:-1]:
            name += f"[{self.index(axis, s)}]"
        if self.chance(0.15):
            name = f"(if {super().bool(s, 0)} then {name} else {name})"
        return name, shape.kind, shape.axes[-1]

    def items(self, s, depth):
        """A list of integers or conditions, from 0, which may be empty."""
        (name, kind, axis), each = self.row(s), self.fresh("e")
        inner = s.plus(each, kind)
        makers = [lambda: name, lambda: f"[{self.integer(inner, depth)} for {each} in {name}]"]
        makers.append(lambda: f"[{name}[{each}] for {each} in {indices(axis).replace('j0', '1')}]")
        if axis != COLOURS:
            low, high = (each.replace("j0", "1") for each in axis)
            end = self.rng.choice([high, f"{high} - 1", f"min({self.integer(s, 0)}, {high})"])
            makers.append(lambda: f"{name}[{low}..{end}]")
            makers.append(lambda: f"[{name}[{each}] for {each} in {low}..{high} if {each} != size]")
        return self.pick(*makers)

    def integer(self, s, depth=2):
        if depth <= 0 or not s.arrays or self.chance(0.55):
            return super().integer(s, depth)
        (name, kind, axis), each = self.row(s), self.fresh("e")
        inner, depth = s.plus(each, kind), depth - 1
        element = f"(if len({name}) > 0 then {name}[{self.index(axis, s)}] + 0 else 0)"
        return self.pick(
            lambda: element,
            lambda: element,
            lambda: f"{self.rng.choice(['sum', 'prod'])}({self.items(s, depth)})",
            lambda: (
                f"(if len({name}) > 2 then second({name}) + 0 else 1)" if axis != RANGES[2] else "0"
            ),
            lambda: f"len([{each} for {each} in {name} if {self.bool(inner, depth)}])",
            lambda: (
                f"sum([{self.integer(inner, depth)} for {each} in {name} if {self.bool(inner, 0)}])"
            ),
            lambda: f"max([{each} for {each} in counts[0..{self.integer(s, 0)} % 4]])",
            lambda: f"[{self.integer(s, depth)}, {element}][{self.integer(s, 0)} % 2]",
        )

    def bool(self, s, depth=2):
        if depth <= 0 or not s.arrays or self.chance(0.7):
            return super().bool(s, depth)
        (name, kind, _), each = self.row(s), self.fresh("e")
        inner = s.plus(each, kind)
        test = f" if {self.bool(inner, 0)}" * self.chance(0.4)
        relation = self.rng.choice(["==", "!=", "<", "<=", ">", ">="])
        return self.pick(
            lambda: f"any([{self.bool(inner, depth - 1)} for {each} in {name}{test}])",
            lambda: f"all([{self.bool(inner, depth - 1)} for {each} in {name}{test}])",
            lambda: f"(sum({name}) {relation} {self.rng.randint(0, 2)})",
            lambda: f"({self.rng.choice([*s.reals, '1'])} {relation} {self.dyadic(s)})",
        )

    def dyadic(self, s):
        return f"({self.integer(s, 1)} / 4)"

    def real(self, s, depth=2):
        if depth <= 0 or self.chance(0.85):
            return super().real(s, depth)
        points = self.rng.choice([*GRIDS, f"[2, {self.integer(s, 0)}, 0.5]"])
        return self.pick(
            lambda: f"nearest({self.dyadic(s)}, {points})",
            lambda: f"linspace(0, {self.integer(s, 0)}, 3)[1]",
        )

    def distribution(self, kind, s, may_be_unbounded):
        if kind != "integers" or self.chance(0.7):
            return super().distribution(kind, s, may_be_unbounded)
        each = self.fresh("k")
        return self.pick(
            lambda: f"categorical(rouwenhorst(3, 0.5)[{self.integer(s, 0)} % 3])",
            lambda: f"{{{self.integer(s.plus(each, 'integers'), 1)}: 1 / 4 for {each} in counts}}",
        )

    def multinomial(self, s, trials):
        chance = self.probability(s)
        return f"multinomial({trials}, [{chance}, 1 - {chance}])"

    def other_statement(self, s):
        rng, name, each = self.rng, self.fresh("v"), self.fresh("i")
        what = rng.choice(["pay", "pay", "let", "loop", "draws", "counts", "ruin"])
        axis = rng.choice(RANGES)
        inner = s.plus(each, "integers")
        if what == "let" and s.arrays:
            if self.chance(0.5):
                old, shape = rng.choice(s.arrays)
                return f"let {name} = {old}", s.plus(name, shape)
            return f"let {name} = {self.of(PAIR, s, 1)}", s.plus(name, PAIR)
        if what == "ruin":
            rarely = f"(if {self.bool(s, 1)} then inf else {self.real(s, 1)})"
            logarithm = f"log(abs({self.integer(s, 1)}))"
            return rng.choice([f"cost {rarely} + 1", f"reward {self.real(s, 0)} + {logarithm}"]), s
        if what == "loop":
            among = rng.choice([indices(axis), "counts[2..3]", f"[{self.integer(s, 1)}, 1]"])
            draw = f"{name} ~ bernoulli({self.probability(inner)}); "
            body = f"{draw}reward {self.real(inner.plus(name, 'bools'), 1)}"
            return f"for {each} in {among} {{ {body} }}", s
        if what == "draws" and self.draws_left:
            self.draws_left = 0
            line = f"{name}[{each} in {indices(axis)}] ~ binomial(1, {self.probability(inner)})"
            return line, s.plus(name, Shape("integers", (axis,)))
        if what == "counts" and self.draws_left:
            self.draws_left -= 1
            return f"{name} ~ {self.multinomial(s, self.integer(s, 0) + ' % 3')}", s.plus(
                name, PAIR
            )
        return super().other_statement(s)

    def setting(self, name, s, in_start=False):
        kind, domain = self.variables[name]
        if name == "w":
            return self.point_setting(s, domain)
        each = [self.fresh("i") for _ in kind.axes]
        axes = [indices(axis).replace("j0", each[0]) for axis in kind.axes]
        inner = s.plus(each[-1], COLOURS if kind.axes[-1] == COLOURS else "integers")

        def value(s):
            if kind.kind == "bools":
                return self.bool(s, 1)
            return self.integer(s, 1) + " % 2" * (not self.chance(self.risk))

        def source(s):
            if self.chance(0.7):
                return f"= {value(s)}"
            return f"~ {self.table(s, lambda: value(s))}"

        def whole_list():
            text = value(inner)
            for index, among in reversed(list(zip(each, axes, strict=True))):
                text = f"[{text} for {index} in {'0..1' if self.chance(self.risk) else among}]"
            return f"q' = {text}"

        def loop():
            text = f"q'{''.join(f'[{index}]' for index in each)} {source(inner)}"
            for index, among in reversed(list(zip(each, axes, strict=True))):
                text = f"for {index} in {among} {{ {text} }}"
            return text

        def named():
            brackets = "".join(f"[{i} in {among}]" for i, among in zip(each, axes, strict=True))
            return f"q'{brackets} {source(inner)}"

        def one():
            brackets = "".join(f"[{self.index(axis, s)}]" for axis in kind.axes)
            return f"if len(q) > 0 {{ q'{brackets} {source(s)} }}"

        makers = [whole_list, loop, named] + [one, one] * (not in_start)
        if kind.kind == "integers" and kind.axes in ((RANGES[0],), (RANGES[1],)):
            makers.append(lambda: f"q' ~ {self.multinomial(s, 1)}")
        return self.pick(*makers)

    def point_setting(self, s, grid):
        number = self.dyadic(s)
        inside = number if self.chance(self.risk) else f"clamp({number}, min({grid}), max({grid}))"
        return "w' " + self.pick(
            lambda: f"= {number}" if self.chance(self.risk) else f"= nearest({number}, {grid})",
            lambda: f"= {grid}[{self.integer(s, 1)} % len({grid})]",
            lambda: f"~ between({inside})",
            lambda: f"~ normal({number}, 0.75)",
            lambda: f"~ gamma(abs({number}) + 1, 0.5)",
        )


def random_array_model(rng):
    return ArrayGenerator(rng).model()
