"""The types of expressions. `lists` and `resolver` add lists, names and calls."""

from mdpdsl.core.limits import Limits
from mdpdsl.syntax.check.names import NameTable
from mdpdsl.syntax.check.operands import ExpressionBuilder
from mdpdsl.syntax.check.typed import ERROR, Typed
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import BOOL, NUMBER, SYMBOL, Type

Scope = dict[str, Typed]  # the local names

_ELEMENT = "compare the elements one by one"


class ExpressionChecker(ExpressionBuilder):
    """`check` calls the method `_KIND` for each kind of node."""

    def __init__(self, names: NameTable, limits: Limits) -> None:
        super().__init__(names, limits)
        self.nesting = 0
        self.visits = 0

    def check(self, node: AstNode, scope: Scope) -> Typed:
        self.nesting += 1
        self.visits += 1
        if self.nesting > self.limits.nesting:
            self.limits.check("nesting", self.nesting, self.outermost(node.span))
        checked: Typed = getattr(self, "_" + node.kind)(node, scope)
        self.nesting -= 1
        return checked

    def typed(self, node: AstNode, scope: Scope, wanted: Type, what: str) -> Typed:
        return self.expect(self.check(node, scope), wanted, node, what)

    def ends(self, node: AstNode, scope: Scope) -> list[Typed]:
        """Of a range."""
        return [self.typed(end, scope, NUMBER, "the end of a range") for end in node.args]

    def _const(self, node: AstNode, scope: Scope) -> Typed:
        type = BOOL if isinstance(node.value, bool) else NUMBER
        if isinstance(node.value, tuple):
            type = Type("number", 1)
        return Typed("const", type, node.span, node.value)

    def _string(self, node: AstNode, scope: Scope) -> Typed:
        return self.symbol(node.value, node.span)

    def _range(self, node: AstNode, scope: Scope) -> Typed:
        hint = "write a list: `[1, 2, 3]`, or `[i for i in 1..3]`"
        return self.fail("wrong-type", f"a {node.kind} is not a value", node.span, hint)

    _set = _range

    def _table(self, node: AstNode, scope: Scope) -> Typed:
        message = "a distribution is not a value"
        return self.fail("missing-draw", message, node.span, "draw from it: `name ~ ...`")

    def _operands(self, node: AstNode, scope: Scope, wanted: Type, operator: str) -> list[Typed]:
        what = f"an operand of `{operator}`"
        return [self.typed(arg, scope, wanted, what) for arg in node.args]

    def _or(self, node: AstNode, scope: Scope) -> Typed:
        return self.make(node.kind, BOOL, node.span, self._operands(node, scope, BOOL, node.kind))

    _and = _not = _or

    def _sum(self, node: AstNode, scope: Scope) -> Typed:
        terms = self._operands(node, scope, NUMBER, node.value[0])
        return self.make("sum", NUMBER, node.span, terms, "+" + "".join(node.value))

    def _product(self, node: AstNode, scope: Scope) -> Typed:
        factors = self._operands(node, scope, NUMBER, node.value[0])
        return self.make("product", NUMBER, node.span, factors, tuple(node.value))

    def _neg(self, node: AstNode, scope: Scope) -> Typed:
        return self.make("neg", NUMBER, node.span, self._operands(node, scope, NUMBER, "-"))

    def _plus(self, node: AstNode, scope: Scope) -> Typed:
        return self._operands(node, scope, NUMBER, "+")[0]

    def _pow(self, node: AstNode, scope: Scope) -> Typed:
        return self.make("pow", NUMBER, node.span, self._operands(node, scope, NUMBER, "**"))

    def _compare(self, node: AstNode, scope: Scope) -> Typed:
        if node.value in ("==", "!="):
            sides = self._comparable(node.args, scope)
        else:
            sides = self._operands(node, scope, NUMBER, node.value)
        return self.make("compare", BOOL, node.span, sides, node.value)

    def _comparable(self, nodes: list[AstNode], scope: Scope) -> list[Typed]:
        """The first, and each that it is compared with."""
        sides = [self.check(each, scope) for each in nodes]
        common = self.unify(sides, nodes, "each side of a comparison")
        if common and (common.depth or common.kind == "action"):
            wanted = "a number, a condition or a symbol"
            return [self.mismatch(sides[0], wanted, nodes[0], "what is compared", _ELEMENT)]
        if common == SYMBOL:
            for other in sides[1:]:
                self.check_may_equal(sides[0], other)
        return sides if common else [ERROR]

    def _in(self, node: AstNode, scope: Scope) -> Typed:
        element, group = node.args
        if group.kind == "range":
            value = self.typed(element, scope, NUMBER, "what is looked for in a range")
            test = self.make("in_range", BOOL, node.span, [value, *self.ends(group, scope)])
        elif group.kind in ("set", "list") and group.args:
            sides = self._comparable([element, *group.args], scope)
            test = self.make("in_set", BOOL, node.span, sides)
        else:
            self.check(element, scope)
            self.check(group, scope)
            hint = "write `x in {a, b}` or `x in LOW..HIGH`"
            return self.fail("wrong-type", "`in` needs a set or a range", group.span, hint)
        return test if node.value == "in" else self.make("not", BOOL, node.span, [test])

    def _if(self, node: AstNode, scope: Scope) -> Typed:
        results = [*node.args[1::2], node.args[-1]]
        return self.choice(node, scope, [self.check(each, scope) for each in results])

    def choice(self, node: AstNode, scope: Scope, values: list[Typed]) -> Typed:
        """An `if` whose results have been checked."""
        tests = [self.typed(each, scope, BOOL, "what follows `if`") for each in node.args[:-1:2]]
        common = self.unify(values, [*node.args[1::2], node.args[-1]], "each result of an `if`")
        if not common:
            return ERROR
        args = [part for pair in zip(tests, values, strict=False) for part in pair] + values[-1:]
        return self.make("if", common, node.span, args, origin=self.origin_of(common, values))
