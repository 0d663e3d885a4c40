"""A program with its declarations evaluated: params, domains, the objective and the terminals."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from mdpdsl.compiler.evaluate.batch import POSITION, Batch
from mdpdsl.compiler.evaluate.faults import FaultLog, spelt
from mdpdsl.compiler.graph.data import Array, Data, Ragged
from mdpdsl.compiler.graph.nodes import Node, infinity_of
from mdpdsl.compiler.graph.packing import Packing
from mdpdsl.compiler.graph.tape import Tape
from mdpdsl.compiler.lower.constants import constant_of
from mdpdsl.compiler.lower.context import Context
from mdpdsl.compiler.lower.expressions import Scope
from mdpdsl.compiler.sizes import BlockSizes
from mdpdsl.core.arrays import Flags, Floats
from mdpdsl.core.diagnostics import Diagnostic, ModelError, fault
from mdpdsl.core.limits import Limits
from mdpdsl.model.labels import StateSchema, Variable
from mdpdsl.model.objective import Objective
from mdpdsl.model.ranges import Interval, Ranges, hull
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.program import Expr, Program, StateVariable
lazy from mdpdsl.compiler.lower.points import PointTable, grid_fault
lazy from mdpdsl.model.points import Points

Columns = Sequence[Array]  # some states: the stored values of each variable


class ElaboratedModel:
    def __init__(self, program: Program, limits: Limits, sizes: BlockSizes) -> None:
        self.program = program
        self.limits = limits
        self.sizes = sizes
        self.no_inputs = Batch({}, 1, 1, sizes)  # for what reads no state
        self.context = Context(program, limits)
        self.graph = self.context.graph
        self._faults: list[Diagnostic] = []
        self._log = FaultLog()
        for name, expr in program.params.items():
            self.context.params[name] = self._constant(expr)
        self.objective = self._objective()
        self._add_point_tables()
        self.schema = StateSchema(tuple(map(self._variable, program.variables)), program.bare)
        if found := self._log.diagnostics() + self._faults:
            raise ModelError(*sorted(found, key=lambda diagnostic: diagnostic.span or ()))
        variables = self.schema.variables
        self.stored = [self.graph.given(each.name, each.low, each.high) for each in variables]
        self.context.state = self.values_of(self.stored)
        if self.objective.horizon:
            self.context.step = self.graph.given("step", 0, self.objective.horizon - 1)
        self.packing = Packing([(each.low, each.high) for each in variables])

    def _constant(self, expr: Expr, whole: bool = False) -> Node:
        return constant_of(self.context, expr, self._log, whole)

    def _refuse(self, error: ModelError) -> None:
        self._faults += error.diagnostics

    def _objective(self) -> Objective:
        program = self.program
        discount, horizon = 1.0, None
        if program.discount and (node := self._constant(program.discount)).is_constant:
            discount = float(node.value)
            if not 0 <= discount <= 1:
                message = f"the discount must lie between 0 and 1, but it is {spelt(discount)}"
                hint = "a step's delay multiplies a reward by it: 0.9 and 0.99 are common"
                if 2 <= discount <= 100:
                    hint = f"for {discount:g}%, write {discount / 100:g}"
                self._refuse(fault("bad-discount", message, program.discount.span, hint))
        if program.horizon and (node := self._constant(program.horizon, whole=True)).is_constant:
            horizon = int(node.value)
            try:
                self.limits.check("horizon", horizon, program.horizon.span)
            except ModelError as error:
                self._refuse(error)
            if horizon < 1:
                message = f"a horizon has at least 1 step, but this is {horizon}"
                hint = "it is the number of decisions"
                self._refuse(fault("bad-horizon", message, program.horizon.span, hint))
        return Objective(
            "average" if program.average
            else "horizon" if program.horizon
            else "discounted" if discount < 1
            else "total",
            discount,
            horizon,
            "min" if program.minimize else "max",
            program.objective_span,
            self._endless(),
        )  # fmt: skip

    def _endless(self) -> float:
        written = self.program.endless
        if not written or not (node := self._constant(written)).is_constant:
            return 0.0
        if node.value not in (0, np.inf, -np.inf):
            message = f"an `endless value` is `inf`, `-inf` or 0, but this is {spelt(node.low)}"
            hint = "for a finite one, add an action that gives up and ends at that value"
            self._refuse(fault("bad-endless-value", message, written.span, hint))
        return float(node.value)

    def _add_point_tables(self) -> None:
        """Equal grids share a table, so that a value passes from one to the other as a position."""
        program, tables = self.program, dict[Points, PointTable]()
        domains = [(each.name, each.domain) for each in program.variables]
        domains += [(local.name, each) for one in program.actions for local, each in one.arguments]
        for name, domain in domains:
            if not domain.points or not (node := self._constant(domain.points)).is_constant:
                continue
            if refusal := grid_fault(name, node.value.items, domain.span):
                self._refuse(refusal)
                continue
            if (points := Points(node.value.items)) not in tables:
                tables[points] = PointTable(self.graph, points)
            tables[points].lists.add(node)
            self.context.point_tables[domain.points] = tables[points]

    def _variable(self, declared: StateVariable) -> Variable:
        name, domain, _ = declared
        ends = [self._constant(end, whole=True) for end in domain.bounds or ()]
        if not ends or not all(end.is_constant for end in ends):
            return self.context.variable(name, domain)
        low, high = (end.low for end in ends)
        if low > high:
            message = f"{shown(name)} has no values: its range is {low}..{high}"
            self._refuse(fault("empty-domain", message, domain.span, "the lower end comes first"))
        return self.context.variable(name, domain, low, high)

    @cached_property
    def params(self) -> Mapping[str, Any]:
        """As plain Python."""
        symbols = np.array(self.program.symbols, object)

        def plain(data: Data, is_symbol: bool) -> Any:
            if not isinstance(data, Ragged):
                return (symbols[data.reshape(-1)] if is_symbol else data.reshape(-1)).tolist()
            items = plain(data.items, is_symbol)
            ends = zip(*map(np.ravel, np.broadcast_arrays(data.start, data.length)), strict=True)
            return [items[start : start + length] for start, length in ends]

        return {
            name: plain(self.context.params[name].value, expr.type.kind == "symbol")[0]
            for name, expr in self.program.params.items()
        }

    @property
    def grid_places(self) -> list[int]:
        names = [variable.name for variable in self.schema.variables]
        return [names.index("row"), names.index("col")]

    def values_of(self, stored: Sequence[Node]) -> list[Node]:
        pairs = zip(stored, self.program.variables, strict=True)
        return [self.context.value_of(node, variable.domain) for node, variable in pairs]

    def log(self) -> FaultLog:
        return FaultLog(self.schema, self.stored, self.context.step)

    def batch(self, columns: Columns) -> Batch:
        """A grid of height 1, with a column for each of the states."""
        inputs = {
            node: column.astype(node.dtype, copy=False)
            for node, column in zip(self.stored, columns, strict=True)
        }
        count = len(columns[0])
        return Batch({**inputs, POSITION: np.arange(count, dtype=np.uint32)}, 1, count, self.sizes)

    def at_step(self, batch: Batch, step: Array) -> Batch:
        node = self.context.step
        return batch._replace(inputs={**batch.inputs, node: node.dtype(step)})

    def evaluate(self, tape: Tape, columns: Columns, log: FaultLog) -> list[Array]:
        """Each root of the tape in each state."""
        batch = self.batch(columns)
        results = [np.empty(batch.size, root.dtype) for root in tape.roots]
        for start in range(0, batch.size, self.sizes.block):
            part = slice(start, start + self.sizes.block)
            for result, values in zip(
                results, log.evaluate(tape, batch.columns(part)), strict=True
            ):
                result[part] = values
        return results

    @property
    def leaves_states_out(self) -> bool:
        return self.membership.roots[0] is not self.graph.true

    def is_state(self, stored: Sequence[Node]) -> Node:
        """Whether values within their ranges are in no wall and meet `where`."""
        scope = Scope(self.context, self.values_of(stored))
        tests = [scope.lower(condition) for condition in self.program.where]
        if self.program.grid and any("#" in row for row in self.program.grid.rows):
            tests.insert(0, self.context.is_floor(*(stored[place] for place in self.grid_places)))
        return reduce(self.graph.both, tests, self.graph.true)

    @cached_property
    def membership(self) -> Tape:
        return Tape([self.is_state(self.stored)])

    def no_state(self, row: int, *stored: int) -> str:
        reason = "is a wall" if self._is_wall(stored) else "fails `where`"
        return f"this leads to {shown(self.schema.label(stored))}, which {reason}"

    def no_state_hint(self, row: int, *stored: int) -> str:
        if self._is_wall(stored):
            return "use `move`, which stops at walls, or test the cell with `cell_at`"
        return "rule the case out with `when` or `if`, or loosen `where`"

    def _is_wall(self, stored: Sequence[int]) -> bool:
        if not self.program.grid:
            return False
        row, col = (stored[place] for place in self.grid_places)
        return self.program.grid.rows[row][col] == "#"

    def _worth(self, expr: Expr | None) -> Node:
        if expr is None:
            return self.graph.nothing
        node = self.graph.real(Scope(self.context).lower(expr).snapped)
        node = self.graph.payable(node, -1 if self.program.minimize else 1, expr.span)
        return self.graph.negative(node, expr.span) if self.program.minimize else node

    @cached_property
    def _endings(self) -> tuple[Node, Node]:
        graph, scope = self.graph, Scope(self.context)
        line, worth = graph.constant(-1), graph.nothing
        for number, terminal in reversed(list(enumerate(self.program.terminals))):
            holds = reduce(graph.either, map(scope.lower, terminal.conditions))
            line = graph.choose(holds, graph.constant(number), line)
            worth = graph.choose(holds, self._worth(terminal.value), worth)
        return line, worth

    @cached_property
    def _terminal_tape(self) -> Tape:
        return Tape(self._endings)

    @cached_property
    def _final_tape(self) -> Tape:
        line, worth = self._endings
        is_terminal = self.graph.compare(">=", line, self.graph.zero)
        return Tape([self.graph.choose(is_terminal, worth, self._worth(self.program.final_value))])

    @property
    def infinity(self) -> int:
        """How a terminal or a final value may be infinite: see `Node.infinity`."""
        return infinity_of([self._endings[1], self._worth(self.program.final_value)])

    def ranges(self, reward: Interval) -> Ranges:
        """`reward`, and the bounds on terminal and final values."""

        def bounds(expr: Expr | None) -> Interval:
            node = Scope(self.context).lower(expr).snapped if expr else self.graph.zero
            return node.interval(-1 if self.program.minimize else 1)

        terminals = [bounds(terminal.value) for terminal in self.program.terminals]
        return Ranges(
            reward, hull(terminals) if terminals else None, bounds(self.program.final_value)
        )

    def terminal(self, columns: Columns, log: FaultLog) -> tuple[Array, Floats]:
        """The first `terminal` line that each state meets, or -1, and its value."""
        line, worth = self.evaluate(self._terminal_tape, columns, log)
        return line, worth

    def final_value(self, columns: Columns, log: FaultLog) -> Floats:
        worth: Floats = self.evaluate(self._final_tape, columns, log)[0]
        return worth

    def contains(self, columns: Columns, log: FaultLog) -> Flags:
        """Which values within their ranges are states."""
        is_state: Flags = self.evaluate(self.membership, columns, log)[0]
        return is_state
