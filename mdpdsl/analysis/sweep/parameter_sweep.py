"""Solve a model at many points, each from its neighbour's solution.

The points are cut into blocks that depend on their number alone. A block's last point is solved
from scratch and the others from their successors. So whoever takes only some blocks can solve the
point just before them in the very way that its own block does, and the result is the same on any
number of threads or workers.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import pairwise
from threading import Event, Lock
from typing import NamedTuple

import numpy as np

from mdpdsl.analysis.starts import start_in
from mdpdsl.analysis.sweep.changes import Change, policy_changes
from mdpdsl.analysis.sweep.warm_start import NEIGHBOURS_USED, Neighbour, Point, guess_values
from mdpdsl.core.arrays import ActionIds, Floats
from mdpdsl.core.diagnostics import Diagnostic, ModelError
from mdpdsl.core.doors import option
from mdpdsl.core.parallel import core_count
from mdpdsl.core.progress import listening, report_progress
from mdpdsl.model.answer import Answer, start_value
from mdpdsl.model.labels import Actions, States
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.dispatch import solve
from mdpdsl.solvers.settings import Settings

_MOST_BLOCKS = 32
_RUNS_PER_BLOCK = 8
_VALUES_KEPT_UNASKED = 2_000_000  # for plots


class RunSolution(NamedTuple):
    """A run's values and policy, without the bulk of its model."""

    states: States
    actions: Actions
    values: Floats  # (states,)
    policy: ActionIds  # (states,)


@dataclass
class SweepRun:
    """One point of a sweep. A faulty one has `diagnostics` and nothing else but its `params`."""

    params: Point
    diagnostics: list[Diagnostic] = field(default_factory=list)
    start_value: float | None = None
    mean_value: float | None = None  # over all states
    start_action: str | None = None  # where the process starts in one state
    states: int | None = None
    converged: bool = False
    error_bound: float | None = None
    iterations: int | None = None
    policy_changes: int | None = None  # from the run before, if both converged
    changes: list[Change] = field(default_factory=list)
    solved: RunSolution | None = None


@dataclass(frozen=True)
class SweepDesign:
    """What to do at each point."""

    points: Sequence[Point]
    model_at: Callable[[Point], MDP]
    settings: Settings
    start: str | None  # a state's label, in place of the model's start
    most_changes: int  # listed per run
    keeps_values: bool  # however many they are


def block_count(runs: int) -> int:
    """Even, so that two cores finish together."""
    return min(runs, _MOST_BLOCKS, 2 * math.ceil(runs / (2 * _RUNS_PER_BLOCK)))


def parameter_sweep(design: SweepDesign, part: int = 0, parts: int = 1) -> list[SweepRun]:
    """The runs of one of several parts, counted from 0."""
    blocks = _cut(len(design.points), block_count(len(design.points)))
    mine = [blocks[block] for block in _cut(len(blocks), parts)[part]]
    return _Sweeper(design, mine).run() if mine else []


def _cut(count: int, pieces: int) -> list[range]:
    return [range(*ends) for ends in pairwise(count * k // pieces for k in range(pieces + 1))]


class _Sweeper:
    """Threads take blocks from a queue. The second to arrive at a seam compares its two sides."""

    def __init__(self, design: SweepDesign, blocks: list[range]) -> None:
        self._design = design
        self._wanted = range(blocks[0].start, blocks[-1].stop)
        first = self._wanted.start
        self._queue = [*([range(first - 1, first)] if first else []), *blocks]
        self._runs = {at: SweepRun(design.points[at]) for block in self._queue for at in block}
        self._seams: dict[int, Answer | None] = {}
        self._done = 0
        self._lock = Lock()
        self._abandoned = Event()

    def run(self) -> list[SweepRun]:
        # Threads of its own: behind so long a task, the shared pool would queue up the solvers'
        # small ones, and with them every model.
        threads = min(core_count(), len(self._queue))
        with ThreadPoolExecutor(threads) as pool:
            others = [pool.submit(self._work) for _ in range(threads - 1)]
            self._work()
            try:
                for other in others:
                    other.result()
            finally:
                self._abandoned.set()
        return [self._runs[at] for at in self._wanted]

    def _work(self) -> None:
        try:
            while block := self._next_block():
                self._solve_block(block)
        except BaseException:
            self._abandoned.set()  # or the other threads would outlive a Ctrl-C
            raise

    def _next_block(self) -> range | None:
        with self._lock:
            return self._queue.pop(0) if self._queue else None

    def _solve_block(self, block: range) -> None:
        following: Answer | None = None
        earlier = deque[Neighbour](maxlen=NEIGHBOURS_USED)
        for at in reversed(block):
            if self._abandoned.is_set():
                return
            report_progress("sweeping", self._done, len(self._runs))
            with listening(None):
                answer = self._solve(self._runs[at], earlier)
            if at == block[-1]:
                self._meet(at + 1, answer, is_before=True)
            else:
                self._compare(at + 1, answer, following)
            following = answer
            with self._lock:
                self._done += 1
        self._meet(block.start, following, is_before=False)

    def _solve(self, run: SweepRun, earlier: deque[Neighbour]) -> Answer | None:
        """Fill in `run`, and add it to the `earlier` solutions of its block."""
        design = self._design
        try:
            mdp = design.model_at(run.params)
            start = mdp.start if design.start is None else start_in(mdp, design.start)
            kept = len(mdp.states) * len(design.points)
            listed = len(design.points) * min(design.most_changes, len(mdp.states))
            mdp.limits.check(
                "result_values", len(Change._fields) * listed, hint=f"lower {option('max_changes')}"
            )
            if design.keeps_values:
                mdp.limits.check("result_values", kept, hint=f"leave out {option('include')}")
            guess = guess_values(mdp, run.params, earlier)
            answer = solve(mdp, replace(design.settings, guess=guess))
        except ModelError as error:
            run.diagnostics = error.diagnostics
            return None
        earlier.append(Neighbour(run.params, mdp.objective.criterion, mdp.states, answer.values))
        run.start_value = start_value(start, answer.values)
        with np.errstate(invalid="ignore"):
            mean = float(answer.values.mean())
        run.mean_value = None if math.isnan(mean) else mean
        if start and len(start.states) == 1 and (action := answer.policy[start.states[0]]) >= 0:
            run.start_action = mdp.actions.label(action)
        run.states, run.iterations = len(mdp.states), answer.iterations
        run.converged, run.error_bound = answer.converged, answer.error_bound
        if design.keeps_values or kept <= _VALUES_KEPT_UNASKED:
            run.solved = RunSolution(mdp.states, mdp.actions, answer.values, answer.policy)
        return answer

    def _meet(self, seam: int, answer: Answer | None, is_before: bool) -> None:
        """Bring one side of the seam that lies just before the run at `seam`."""
        if not seam or seam not in self._wanted:
            return
        with self._lock:
            if seam not in self._seams:
                self._seams[seam] = answer
                return
            other = self._seams.pop(seam)
        self._compare(seam, *((answer, other) if is_before else (other, answer)))

    def _compare(self, at: int, before: Answer | None, after: Answer | None) -> None:
        if before and after and before.converged and after.converged:
            run = self._runs[at]
            run.policy_changes, run.changes = policy_changes(
                before, after, self._design.most_changes
            )
