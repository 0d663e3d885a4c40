"""A whole program with each element of an array as a variable or an argument of its own."""

from functools import cache

from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.lower.constants import constant_of
from mdpdsl.compiler.unroll.statements import StatementUnroller
from mdpdsl.compiler.unroll.values import Definite, Elements, FlatExpr, Value
from mdpdsl.core.diagnostics import ModelError, fault
from mdpdsl.core.limits import Limits
from mdpdsl.syntax.check.flow import check_flow
from mdpdsl.syntax.check.typed import READS_STATE, next_bit
from mdpdsl.syntax.faults import Faults, shown
from mdpdsl.syntax.program import (
    Action,
    Distribution,
    Domain,
    Expr,
    Local,
    NamedPolicy,
    Program,
    Rows,
    StartBlock,
    StateVariable,
    Terminal,
    Type,
)


def unrolled(program: Program, limits: Limits) -> Program:
    flat, faults = _ProgramUnroller(program, limits).program(program), Faults()
    check_flow(flat, faults)
    if faults:
        raise ModelError(*faults.in_order())
    return flat


class _ProgramUnroller(StatementUnroller):
    def program(self, written: Program) -> Program:
        params, variables = self._params(written), self._variables(written)
        start = written.start
        return written._replace(
            params=params,
            discount=self._optional(written.discount),
            horizon=self._optional(written.horizon),
            final_value=self._optional(written.final_value),
            endless=self._optional(written.endless),
            variables=variables,
            where=tuple(self.each_flat(written.where)),
            start=StartBlock(self.block(start.body), start.span)
            if isinstance(start, StartBlock)
            else tuple(self.each_flat(start)),
            terminals=tuple(
                Terminal(tuple(self.each_flat(conditions)), self._optional(value), span)
                for conditions, value, span in written.terminals
            ),
            actions=tuple(map(self._action, written.actions)),
            always=self.block(written.always),
            policies=tuple(map(self._policy, written.policies)),
            needs_unrolling=False,
            as_written=written,
        )

    def _optional(self, expr: Expr | None) -> Expr | None:
        return expr and self.lowerable(expr)

    def _params(self, written: Program) -> dict[str, Expr]:
        params: dict[str, Expr] = {}
        log = FaultLog()
        for name, expr in written.params.items():
            params[name] = self.lowerable(expr)
            self.context.params[name] = constant_of(self.context, params[name], log)
        log.raise_any()
        return params

    def _domain(self, written: Domain) -> Domain:
        """Of one element."""
        domain = written._replace(points=self._optional(written.points), axes=())
        if not written.bounds:
            return domain
        low, high = self.each_flat(written.bounds)
        return domain._replace(bounds=(low, high))

    def _variables(self, written: Program) -> tuple[StateVariable, ...]:
        flat: list[StateVariable] = []
        for position, declared in enumerate(written.variables):
            current = self.variables["state", position] = self._variable(declared, flat)
            self.variables["next", position] = _next_of(current)
        if not flat:
            name, _, span = written.variables[0]
            message = f"{shown(name)} is empty, so the model has no state variable"
            raise fault("missing-states", message, span, "give it an index, or add a variable")
        return tuple(flat)

    def _variable(self, declared: StateVariable, flat: list[StateVariable]) -> Definite:
        name, domain, span = declared
        type = domain.type

        def element(name: str) -> FlatExpr:
            flat.append(StateVariable(name, self._domain(domain), span))
            return FlatExpr("state", Type(type.kind), span, len(flat) - 1, READS_STATE)

        return self.array(name, domain.axes, type, span, element)

    def _action(self, action: Action) -> Action:
        flat: list[tuple[Local, Domain]] = []
        signature = [self._argument(local, domain, flat) for local, domain in action.arguments]
        self.signatures.append(signature)
        has_array = any(domain.axes for _, domain in action.arguments)
        return action._replace(
            arguments=tuple(flat),
            guard=self._optional(action.guard),
            body=self._rows(action.body)
            if isinstance(action.body, Rows)
            else self.block(action.body),
            form=",".join(map(_form, signature)) if has_array else None,
        )

    def _argument(self, local: Local, domain: Domain, flat: list[tuple[Local, Domain]]) -> Definite:
        def element(name: str) -> FlatExpr:
            use = self.local(name, Type(local.type.kind), local.span)
            flat.append((use.value, self._domain(domain)))
            return use

        made = self.bound[local] = self.array(
            local.name, domain.axes, local.type, local.span, element
        )
        return made

    def _rows(self, rows: Rows) -> Rows:
        flat = cache(self.lowerable)  # many rows may share a formula
        return rows._replace(
            probability_formulas={at: flat(each) for at, each in rows.probability_formulas.items()},
            reward_formulas={at: flat(each) for at, each in rows.reward_formulas.items()},
            cost_formulas={at: flat(each) for at, each in rows.cost_formulas.items()},
        )

    def _policy(self, policy: NamedPolicy) -> NamedPolicy:
        rule = policy.rule
        flat = self.distribution(rule) if isinstance(rule, Distribution) else self.lowerable(rule)
        return policy._replace(rule=flat)


def _next_of(current: Value) -> Definite:
    if isinstance(current, Elements):
        return current._replace(entries=list(map(_next_of, current.entries)))
    assert isinstance(current, FlatExpr)
    return FlatExpr("next", current.type, current.span, current.value, next_bit(current.value))


def _form(argument: Value) -> str:
    if isinstance(argument, Elements):
        return f"[{','.join(map(_form, argument.entries))}]"
    return "{}"
