"""Random expressions and distributions of a given type, as text."""

from dataclasses import dataclass
from typing import NamedTuple

from tests.compiler.internals import DIRECTIONS


@dataclass(frozen=True)
class Shape:
    """Of a list or an array. Each axis is (first, last) as text, or has symbols."""

    kind: str
    axes: tuple


class Scope(NamedTuple):
    """The names that an expression may read. `symbols` has (name, its domain)."""

    integers: tuple = ()
    reals: tuple = ()
    bools: tuple = ()
    symbols: tuple = ()
    indices: tuple = ()  # the variables and arguments among `symbols`
    arrays: tuple = ()  # (name, its `Shape`)

    def plus(self, name, kind, is_index=False):
        if isinstance(kind, Shape):
            return self._replace(arrays=(*self.arrays, (name, kind)))
        if isinstance(kind, tuple):
            indices = self.indices + (name,) * is_index
            return self._replace(symbols=(*self.symbols, (name, kind)), indices=indices)
        return self._replace(**{kind: (*getattr(self, kind), name)})


class Expressions:
    """`rng` is a `random.Random`, or Hypothesis's stand-in for one."""

    def __init__(self, rng):
        self.rng = rng
        self.risk = rng.choice([0, 0, 0.05, 0.15])
        self.count = 0
        self.functions = []
        self.has_grid = False

    def pick(self, *makers):
        return self.rng.choice(makers)()

    def chance(self, probability):
        return self.rng.random() > 1 - probability

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def of(self, kind, s, depth=2):
        if isinstance(kind, tuple):
            return self.symbol(s, kind, depth)
        return {"integers": self.integer, "reals": self.real, "bools": self.bool}[kind](s, depth)

    def choice_of(self, kind, s, depth):
        branches = [
            f"if {self.bool(s, depth - 1)} then {self.of(kind, s, depth - 1)} else "
            for _ in range(self.rng.randint(1, 2))
        ]
        return f"({''.join(branches)}{self.of(kind, s, depth - 1)})"

    def integer(self, s, depth=2):
        rng = self.rng
        if depth <= 0 or self.chance(0.25):
            return rng.choice([str(rng.randint(0, 3)), "size", *s.integers, *s.integers])

        def part():
            return self.integer(s, depth - 1)

        if self.chance(self.risk):
            return self.pick(
                lambda: f"({part()} {rng.choice(['//', '%'])} {part()})",
                lambda: f"counts[{part()}]",
                lambda: f"({part()} * 4611686018427387904 % 3)",
                lambda: f"floor({self.real(s, depth - 1)} / {part()})",
            )
        loop, divisor = self.fresh("i"), part()
        inner = s.plus(loop, "integers")
        return self.pick(
            lambda: f"({part()} {rng.choice('+-*')} {part()})",
            lambda: f"({part()} - {part()} + {self.bool(s, depth - 1)})",
            lambda: f"({part()} {rng.choice(['//', '%'])} {rng.choice([2, 3, -2])})",
            lambda: f"(if {divisor} == 0 then 1 else {part()} // {divisor})",
            lambda: f"{rng.choice(['min', 'max'])}({part()}, {part()})",
            lambda: f"{rng.choice(['abs', '-'])}({part()})",
            lambda: f"{rng.choice(['floor', 'ceil', 'round'])}({part()} / 2)",
            lambda: f"counts[{rng.choice([f'{part()} % len(counts)', *s.indices])}]",
            lambda: f"ragged[{part()} % 2][{self.bool(s, 0)}]",
            lambda: f"[{part()}, {part()}][{part()} % 2]",
            lambda: f"sum([{self.integer(inner, depth - 1)} for {loop} in 1..{part()} % 4])",
            lambda: f"max([{self.integer(inner, depth - 1)} for {loop} in 0..1])",
            lambda: f"{rng.choice([*self.functions, 'min'])}({part()}, {part()})",
            lambda: f"(({part()}) ** 2)",
            lambda: self.choice_of("integers", s, depth),
        )

    def real(self, s, depth=2):
        rng = self.rng
        if depth <= 0 or self.chance(0.2):
            return rng.choice(["0.5", "1.25", "rate", self.integer(s, 0), *s.reals])

        def part():
            return self.real(s, depth - 1)

        if self.chance(self.risk):
            return self.pick(
                lambda: f"({part()} / {self.integer(s, 1)})",
                lambda: f"{rng.choice(['sqrt', 'log'])}({self.integer(s, 1)})",
                lambda: f"(({self.integer(s, 1)}) ** -1)",
            )
        return self.pick(
            lambda: f"({part()} {rng.choice('+-*')} {part()})",
            lambda: f"({self.integer(s, depth - 1)} / 4)",
            lambda: f"sqrt(abs({part()}))",
            lambda: f"log(1 + exp(min({part()}, 2)))",
            lambda: f"clamp({part()}, -1, 2.5)",
            lambda: self.integer(s, depth),
            lambda: self.choice_of("reals", s, depth),
        )

    def bool(self, s, depth=2):
        rng = self.rng
        comparison = rng.choice(["==", "!=", "<", "<=", ">", ">="])
        if depth <= 0:
            return rng.choice([f"({self.integer(s, 0)} {comparison} 1)", *s.bools])

        def number():
            return self.integer(s, depth - 1)

        def part():
            return self.bool(s, depth - 1)

        divisor = number()
        makers = [
            lambda: f"({number()} {comparison} {number()})",
            lambda: f"({part()} {rng.choice(['and', 'or', '=='])} {part()})",
            lambda: f"({part()} or {part()} and not {part()})",
            lambda: f"({divisor} != 0 and 4 / {divisor} > 1)",
            lambda: f"({number()} {rng.choice(['in', 'not in'])} {number()}..2)",
            lambda: f"({number()} in {{0, {number()}}})",
            lambda: self.bool(s, 0),
        ]
        for name, domain in s.symbols:
            one, other = rng.choice(domain), self.symbol(s, domain, depth - 1)
            makers.append(lambda n=name, a=one, b=other: f"({n} in {{{a}, {b}}})")
            makers.append(lambda n=name, a=one: f'({n} != "{a}")')
        if self.has_grid:
            makers.append(lambda: f'(cell_at({number()}, {number()}) == "#")')
        return self.pick(*makers)

    def symbol(self, s, domain, depth=2):
        if depth > 0 and self.chance(0.3):
            return self.choice_of(domain, s, depth)
        if depth > 0 and domain == DIRECTIONS and self.chance(0.4):
            turn = self.rng.choice(["turn_left", "turn_right", "reverse"])
            return f"{turn}({self.symbol(s, domain, depth - 1)})"
        return self.rng.choice([*domain, *2 * [name for name, own in s.symbols if own == domain]])

    def probability(self, s):
        if self.chance(self.risk):
            return f"({self.integer(s, 1)} / 2)"
        return self.pick(
            lambda: self.rng.choice(["0.5", "0.3", "rate", "0", "1"]),
            lambda: f"({self.integer(s, 1)} % 3 / 2)",
            lambda: f"(if {self.bool(s, 1)} then 0.25 else 0.9)",
        )

    def chances(self, s):
        p = self.probability(s)
        forms = [["1"], [p, f"1 - {p}"], [f"{p} / 2", f"1 - {p}", f"{p} / 2"], ["1/3", "2/3"]]
        forms += [["0.7", "1 - 0.7 - 0.3", "0.3"]] + [[p, "0.5"]] * self.chance(self.risk)
        return self.rng.choice(forms)

    def table(self, s, value):
        return "{" + ", ".join(f"{value()}: {chance}" for chance in self.chances(s)) + "}"

    def distribution(self, kind, s, may_be_unbounded):
        if kind == "bools" and self.chance(0.6):
            return f"bernoulli({self.probability(s)})"
        if kind != "integers" or self.chance(0.3):
            return self.table(s, lambda: self.of(kind, s, 1))
        small, loop = f"{self.integer(s, 1)} % 3", self.fresh("k")
        if self.chance(self.risk):
            small += " - 1"
        value = self.integer(s.plus(loop, "integers"), 1)
        forms = [
            f"uniform(0..{small})",
            f"binomial({small}, {self.probability(s)})",
            f"categorical(normalize([1, {small} + 1, {self.bool(s, 1)} + 0]))",
            f"categorical([{', '.join(self.chances(s))}])",
            f"normal({small}, 1.5, -1..2)",
            f"gamma({small} + 1, 0.75, 0..2)",
            f"between({self.integer(s, 1)} / 4)",
            f"{{{value}: {loop} / 6 for {loop} in 0..3}}",
        ]
        if may_be_unbounded:
            forms += [f"poisson(({small}) / 8)", "geometric(0.99)", "negative_binomial(2, 0.99)"]
        return self.rng.choice(forms)
