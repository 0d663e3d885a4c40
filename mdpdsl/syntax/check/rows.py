"""An action whose body is a table of outcomes."""

from array import array

from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.check.expressions import Scope
from mdpdsl.syntax.check.resolver import Resolver
from mdpdsl.syntax.check.typed import READS_NEXT
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.parse.amounts import CLAUSES, Amounts
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import NUMBER, Expr, Rows

ROW_KINDS = ("row", "rows")
_CLAUSES = {"prob": "a probability", "reward": "a reward", "cost": "a cost"}
_LARGEST_EXACT = 2**53


class RowChecker:
    """Gathers the rows of one action into columns. `positions` is each state's place."""

    def __init__(self, resolver: Resolver, positions: dict[str, int]) -> None:
        self.resolver = resolver
        self.names = resolver.names
        self.positions = positions
        self.payments: set[str] = set()
        self.source, self.target, self.spans = array("q"), array("q"), array("q")
        self.amounts: Amounts[Expr] = Amounts()

    def rows(self, block: AstNode, scope: Scope) -> Rows:
        faults = self.names.faults
        for node in block.args:
            if node.kind not in ROW_KINDS:
                message = "an action holds rows or statements, never both"
                hint = (
                    "put `reward` and `cost` on the rows, a `let` at the top, the rest in `always`"
                )
                faults.add("mixed-body", message, node.span, hint, about=str(block.span))
                self.names.skipped.update(e.value for e in node.args[:1] if e.kind == "name")
            elif not self.names.table:
                if self.names.complete:
                    hint = "list them, as in `states high, low`; with `state`, write `x' = ...`"
                    faults.add("missing-states", "rows need `states`", node.span, hint, "rows")
            elif node.kind == "row":
                self._add_row(node, scope)
            else:
                self._add_plain_rows(node, scope)
        probability, reward, cost = (self.amounts.numbers[column::3] for column in range(3))
        chances, rewards, costs = map(self.amounts.formulas_of, range(3))
        return Rows(
            self.source, self.target, probability, reward, cost, chances, rewards, costs, self.spans
        )

    def _position(self, state: str, span: Span) -> int:
        if state in self.positions:
            return self.positions[state]
        names = self.names
        is_new = state not in names.skipped and not names.faults.has("unknown-state", state)
        if names.table and is_new:
            hint = names.symbols.advice(state, names.table.origin)
            names.faults.add("unknown-state", f"{shown(state)} is not a state", span, hint, state)
        return 0

    def _add_row(self, node: AstNode, scope: Scope) -> None:
        target, *sources = (self._position(each.value, each.span) for each in node.args)
        self._refuse_repeats([(each.value, each.span) for each in node.args[1:]])
        self._refuse_repeats([(each.kind, each.span) for each in node.value])
        amounts = {each.kind: self._amount(each.args[0], scope, each.kind) for each in node.value}
        self.payments.update(amounts)
        for source in sources:
            self.amounts.append(amounts)
            self.source.append(source)
            self.target.append(target)
            self.spans.extend(node.span)

    def _refuse_repeats(self, words: list[tuple[str, Span]]) -> None:
        first: dict[str, Span] = {}
        for word, span in words:
            if first.setdefault(word, span) != span:
                message = f"this row has {shown(word)} twice"
                self.names.faults.add("repeated-clause", message, span, "keep one of them")

    def _amount(self, written: AstNode, scope: Scope, clause: str) -> float | Expr:
        literal = _literal(written)
        return self._formula(written, scope, clause) if literal is None else literal

    def _formula(self, written: AstNode, scope: Scope, clause: str) -> Expr:
        value = self.resolver.typed(written, scope, NUMBER, _CLAUSES[clause])
        if value.reads & READS_NEXT:
            message, hint = "a row cannot read `state'`", "the row itself names the next state"
            self.resolver.fail("misplaced-read", message, value.reader(READS_NEXT).span, hint)
        return value

    def _add_plain_rows(self, node: AstNode, scope: Scope) -> None:
        rows = node.value
        for column, states in ((self.source, rows.source), (self.target, rows.target)):
            try:
                column.extend(map(self.positions.__getitem__, states))
            except KeyError:
                for entry, state in enumerate(states):
                    self._position(state, Span(*rows.spans[4 * entry : 4 * entry + 4]))
        checked: dict[AstNode, Expr] = {}
        for at, written in rows.amounts.formulas.items():
            if written not in checked:
                checked[written] = self._formula(written, scope, CLAUSES[at % 3])
            self.amounts.formulas[len(self.amounts.numbers) + at] = checked[written]
        self.amounts.numbers += rows.amounts.numbers
        self.spans += rows.spans
        self.payments.update(rows.clauses)


def _literal(node: AstNode) -> float | None:
    """The value of a number, or of a fraction such as `1/3`."""
    if node.kind == "const" and not isinstance(node.value, tuple):
        return float(node.value)
    if node.value != ["/"] or any(type(each.value) is not int for each in node.args):
        return None
    numerator, denominator = (each.value for each in node.args)
    is_exact = abs(numerator) <= _LARGEST_EXACT and 0 < denominator <= _LARGEST_EXACT
    return numerator / denominator if is_exact else None
