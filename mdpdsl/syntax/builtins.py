"""The built-in functions and distributions: what each takes and gives."""

from mdpdsl.syntax.program import BOOL, NUMBER, SYMBOL, Type

NUMBERS = Type("number", 1)

# Each parameter's name says its type: one of `PARAMETER_TYPES`, `LOW..HIGH`, or else a number.
FUNCTIONS: dict[str, tuple[tuple[str, ...], Type]] = {
    **dict.fromkeys(("abs", "floor", "ceil", "round", "sqrt", "exp", "log"), (("x",), NUMBER)),
    **dict.fromkeys(("min", "max", "sum", "prod", "len"), (("list",), NUMBER)),
    **dict.fromkeys(("any", "all"), (("conditions",), BOOL)),
    **dict.fromkeys(("turn_left", "turn_right", "reverse"), (("direction",), SYMBOL)),
    "clamp": (("x", "low", "high"), NUMBER),
    "normalize": (("list",), NUMBERS),
    **dict.fromkeys(("linspace", "geomspace"), (("low", "high", "count"), NUMBERS)),
    "nearest": (("x", "list"), NUMBER),
    "rouwenhorst": (("count", "rho"), Type("number", 2)),
    "cell_at": (("row", "col"), SYMBOL),
}
# A call of one of these without a list means the action of that name, if there is one.
YIELD_TO_ACTIONS = frozenset(
    ["prod", "any", "all", "nearest", "linspace", "geomspace", "rouwenhorst"]
)
RANGE = "LOW..HIGH"
DISTRIBUTIONS: dict[str, tuple[tuple[str, ...], Type]] = {
    "bernoulli": (("p",), BOOL),
    "uniform": ((RANGE,), NUMBER),
    "binomial": (("n", "p"), NUMBER),
    "poisson": (("mean",), NUMBER),
    "geometric": (("p",), NUMBER),
    "negative_binomial": (("n", "p"), NUMBER),
    "categorical": (("list",), NUMBER),
    "multinomial": (("n", "list"), NUMBERS),
    "normal": (("mean", "sd", RANGE), NUMBER),
    "gamma": (("shape", "scale", RANGE), NUMBER),
    "between": (("x",), NUMBER),
}
PARAMETER_TYPES = {"list": NUMBERS, "conditions": Type("bool", 1), "direction": SYMBOL}
