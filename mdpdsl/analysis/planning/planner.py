"""Grow the envelope and prove its bounds, in turns, until the root's are close enough."""

import math
import time
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mdpdsl.analysis.planning.backups import root_q_bounds
from mdpdsl.analysis.planning.budget import Budget
from mdpdsl.analysis.planning.envelope import Envelope, ExplicitGraph
from mdpdsl.analysis.planning.lookahead import deepen, open_levels
from mdpdsl.analysis.planning.priors import Priors
from mdpdsl.analysis.planning.proof import Proof, prove, width
from mdpdsl.analysis.planning.trials import run_trials
from mdpdsl.core.arrays import Integers
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.doors import option
from mdpdsl.core.progress import report_progress
from mdpdsl.model.objective import Objective
from mdpdsl.model.ranges import Interval
from mdpdsl.model.source import StateSource

Algorithm = Literal["real-time", "look-ahead"]
# The first four meet a stopping rule.
Stop = Literal["tolerance", "decision", "depth", "terminal", "budget", "seconds", "rounding"]

_DEFAULT_TOLERANCE = 1e-6
# Between two proofs the envelope grows by this factor, so all cost a few times the last.
_GROWTH = 1.5
_LEAST_GROWTH = 1.25
# The budget of states also stands for memory, which a state with many outcomes takes more of.
_OUTCOMES_PER_STATE = 100
_LEAST_OUTCOMES = 25_000_000


@dataclass(frozen=True)
class Request:
    state: str | None
    step: int
    algorithm: Algorithm
    depth: int | None
    tolerance: float | None
    budget: int
    seconds: float
    given: Interval  # the user's bounds on every value, in the user's sign


class Round(NamedTuple):
    iteration: int
    states_touched: int
    lower: float
    upper: float
    seconds: float


@dataclass(frozen=True)
class Findings:
    """Numbers have the user's sign."""

    name: str | None
    objective: Objective
    request: Request
    state: str
    action: str | None
    value: Interval
    loss_bound: float  # the most that taking `action`, and then the best, can lose
    q: dict[str, Interval]
    stop: Stop
    tolerance: float
    states_touched: int
    states_expanded: int
    trace: list[Round]


def plan_from(source: StateSource, request: Request) -> Findings:
    search = _Planner(source, request)
    stop: Stop = search.run() if search.envelope.graph.on_fringe[0] else "terminal"
    envelope, sign = search.envelope, source.objective.sign
    graph = envelope.graph
    choice, loss = search.decision() if envelope.expanded else (None, 0.0)
    q_bounds = zip(envelope.root_actions, *root_q_bounds(graph), strict=True)
    return Findings(
        source.name,
        source.objective,
        request,
        source.named(envelope.rows[:1]).label(0),
        None if choice is None else envelope.root_actions[choice],
        _signed(sign, graph.lower[0], graph.upper[0]),
        loss,
        {label: _signed(sign, low, high) for label, low, high in q_bounds},
        stop,
        search.tolerance,
        len(envelope),
        envelope.expanded,
        search.trace,
    )


def _only_start(source: StateSource) -> Integers:
    start = source.start()
    if start is None:
        hint = f"name a state with {option('state', flag='from')}, or declare `start`"
        raise fault("no-start", "the model has no start to plan from", hint=hint)
    rows = start[0]
    if len(rows) > 1:
        message = f"the model starts in any of {len(rows):,} states, and a plan is for one"
        hint = f"name one, as in {option('state', source.named(rows[:1]).label(0), flag='from')}"
        raise fault("several-starts", message, hint=hint)
    return rows


def _signed(sign: float, low: float, high: float) -> Interval:
    low, high = sorted((float(sign * low) + 0.0, float(sign * high) + 0.0))
    return Interval(low, high)


class _Planner:
    def __init__(self, source: StateSource, request: Request) -> None:
        self._began = time.monotonic()
        self._request = request
        given = _signed(source.objective.sign, request.given.low, request.given.high)
        priors = Priors(source.objective, source.ranges, given)
        root = _only_start(source) if request.state is None else source.find(request.state)
        self.envelope = Envelope(source, priors, root, request.step)
        # Half of a limit leaves room for the last batch, whose size is not known beforehand.
        outcomes = max(_OUTCOMES_PER_STATE * request.budget, _LEAST_OUTCOMES)
        self._budget = Budget(
            min(request.budget, source.limits.states // 2),
            min(outcomes, source.limits.transitions // 2),
            self._began + request.seconds,
        )
        self._depth = request.depth or math.inf
        self._proof = Proof(0.0, None)
        self.tolerance = request.tolerance or _DEFAULT_TOLERANCE
        self.trace: list[Round] = []

    def run(self) -> Stop:
        envelope, request = self.envelope, self._request
        envelope.expand(np.zeros(1, np.int64))
        before = math.inf
        while True:
            self._prove()
            now = width(envelope.graph)
            if now <= self.tolerance:
                return "tolerance"
            wants_action = request.algorithm == "look-ahead" and not request.depth
            if wants_action and self.decision()[1] <= self.tolerance:
                return "decision"
            is_rounding = now <= 3 * self._proof.slack
            is_stalled = 0.99 * before < now <= 1e-7 * abs(envelope.graph.lower[0]) < math.inf
            if (is_rounding and is_stalled) or not self._grow():
                return self._reason(now)
            before = now

    def decision(self) -> tuple[int, float]:
        """The root's choice with the best guarantee, and the most that it can lose."""
        graph = self.envelope.graph
        low, high = root_q_bounds(graph)
        # A free wait ties with the best in every backup. The solver's policy really earns.
        choice = self._proof.safe_action
        if choice is None or low[choice] < low.max() - self.tolerance / 2:
            choice = int(np.lexsort((-high, -low))[0])
        rival = min(np.delete(high, choice).max(initial=-math.inf), graph.upper[0])
        loss = 0.0 if rival <= low[choice] else math.nextafter(rival - low[choice], math.inf)
        return choice, loss

    def _prove(self) -> None:
        envelope, graph = self.envelope, self.envelope.graph
        aim = math.inf
        # The default tolerance follows the value, so a proof may call for a finer one.
        while self.tolerance < aim / 2 and (
            aim == math.inf or self._proof.slack > self.tolerance / 2
        ):
            aim = self.tolerance
            self._proof = prove(envelope, aim / 8)
            self.tolerance = self._request.tolerance or _default_tolerance(graph)
        _check_given_bounds(envelope)
        value = _signed(envelope.source.objective.sign, graph.lower[0], graph.upper[0])
        elapsed = time.monotonic() - self._began
        self.trace.append(Round(len(self.trace) + 1, len(envelope), *value[:2], elapsed))
        report_progress("planning", len(envelope), None, width(graph))

    def _grow(self) -> bool:
        envelope, expanded = self.envelope, self.envelope.expanded
        budget = self._budget.to_grow(envelope, _GROWTH)
        if self._request.algorithm == "real-time":
            # Where trials find little, the nearest open states make the next proof worth its cost.
            least = self._budget.to_grow(envelope, _LEAST_GROWTH)
            run_trials(envelope, budget, self.tolerance)
            if width(envelope.graph) <= self.tolerance:
                return True
            budget = least
        deepen(envelope, budget, self._depth)
        return envelope.expanded > expanded

    def _reason(self, reached: float) -> Stop:
        """Why the envelope grows no further, though the interval is wider than the tolerance."""
        envelope = self.envelope
        if self._budget.is_spent(envelope) and open_levels(envelope, self._depth):
            return "seconds" if time.monotonic() >= self._budget.deadline else "budget"
        if self._request.depth and open_levels(envelope, math.inf):
            return "depth"
        if self._request.tolerance or math.isinf(reached):
            return "rounding"
        self.tolerance = reached  # the default is raised to what doubles can prove
        return "tolerance"


def _default_tolerance(graph: ExplicitGraph) -> float:
    """As for `solve`: in proportion to a value below 1, or to the others' where it may be zero."""
    may_be_zero = graph.lower[0] <= 0 <= graph.upper[0]
    nodes = slice(None) if may_be_zero else slice(1)
    sizes = np.abs(np.concatenate([graph.lower[nodes], graph.upper[nodes]]))
    scale = float(sizes.max(initial=0.0, where=np.isfinite(sizes)))
    return _DEFAULT_TOLERANCE * min(scale if scale > 1e-290 else 1.0, 1.0)


def _check_given_bounds(envelope: Envelope) -> None:
    """Bounds that hold never cross, so the user's must be wrong if these do."""
    graph = envelope.graph
    crossed = np.flatnonzero(graph.lower > graph.upper)
    if len(crossed) and np.isfinite(envelope.priors.given[:2]).any():
        label = envelope.source.named(envelope.rows[crossed[:1]]).label(0)
        bounds = f"{option('lower')} and {option('upper')}"
        hint = f"{bounds} must hold for every state that is not terminal"
        raise fault("wrong-bounds", f"the bounds given cannot hold for `{label}`", hint=hint)
