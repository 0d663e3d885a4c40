"""Which declarations a model must have, and which it may not have together."""

from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.check.names import NameTable

TOP = Span(1, 1, 1, 2)

_ONCE = ("model", "discount", "horizon", "average", "minimize", "reachable", "states", "grid")
_ONLY_TOTAL = "only the total of an unlimited run, `discount 1`, has an `endless value`"
_ONE_VARIABLE = "`states` declares a model's only variable; write `state NAME: {a, b}` to have more"
_CONFLICTS = (
    ("average", "discount", "the long-run average is not discounted: keep one of the two"),
    ("average", "horizon", "the long-run average has no last step: keep one of the two"),
    ("average", "terminal", "a process that ends has no long-run average: use `discount 1`"),
    ("average", "endless", _ONLY_TOTAL),
    ("horizon", "endless", _ONLY_TOTAL),
    ("states", "state", _ONE_VARIABLE),
    ("states", "grid", _ONE_VARIABLE),
    ("start", "start_block", "give either conditions or one block"),
)


def check_structure(names: NameTable, has_discount: bool) -> None:
    """`has_discount` says whether the caller gives one."""
    faults, by_kind = names.faults, names.by_kind
    for kind in (*_ONCE, "start_block", "endless"):
        for node in by_kind[kind][1:]:
            hint = f"the first is on line {by_kind[kind][0].span.line}"
            message = f"a model has only one `{_keyword(kind)}`"
            faults.add("duplicate-declaration", message, node.span, hint)
    for one, other, hint in _CONFLICTS:
        if by_kind[one] and by_kind[other]:
            first, second = sorted((by_kind[one][0], by_kind[other][0]), key=lambda n: n.span)
            message = f"`{_keyword(second.kind)}` does not go with the `{_keyword(first.kind)}`"
            message += f" on line {first.span.line}"
            faults.add("conflicting-declarations", message, second.span, hint)
    if by_kind["average"] and has_discount:
        message = "a discount was given, but the model asks for the long-run average"
        hint = "leave out the discount, or replace `average` in the model"
        faults.add("conflicting-declarations", message, by_kind["average"][0].span, hint)
    if names.complete:
        _check_missing(names, has_discount)


def _keyword(kind: str) -> str:
    return kind.removesuffix("_block")


def _check_missing(names: NameTable, has_discount: bool) -> None:
    faults, kinds = names.faults, names.kinds
    if not kinds:
        hint = "a model needs an objective, states and actions: `mdpdsl examples` shows some"
        faults.add("empty-model", "the model is empty", TOP, hint)
        return
    if not has_discount and kinds.isdisjoint(("discount", "horizon", "average")):
        hint = "add `discount 0.95`, `discount 1` for the plain total, `horizon 12` or `average`"
        if "average" in names.spans:
            hint = "`average` is read as a name: is there a comma at the end of the line above it?"
        faults.add("missing-objective", "the model has no objective", TOP, hint)
    if kinds.isdisjoint(("state", "states", "grid")):
        hint = "add `states high, low`, `state stock: 0..20` or a `grid`"
        faults.add("missing-states", "the model has no states", TOP, hint, about="rows")
    if kinds.isdisjoint(("action", "terminal")):
        hint = "add one, such as `action wait { reward 1 }`"
        faults.add("missing-action", "the model has no action", TOP, hint)
    if "reachable" in kinds and kinds.isdisjoint(("start", "start_block")):
        hint = "say where the process starts, as in `start stock == 0`"
        span = names.by_kind["reachable"][0].span
        faults.add("missing-start", "`reachable` needs a `start`", span, hint)
