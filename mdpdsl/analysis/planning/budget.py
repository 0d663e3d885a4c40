"""How far the envelope may grow."""

import time
from dataclasses import dataclass, replace

from mdpdsl.analysis.planning.envelope import Envelope
from mdpdsl.core.arrays import Integers

_BATCH_OUTCOMES = 1_000_000


@dataclass(frozen=True)
class Budget:
    states: float
    outcomes: float
    deadline: float  # on the clock of `time.monotonic`

    def is_spent(self, envelope: Envelope) -> bool:
        is_full = len(envelope) >= self.states or envelope.outcome_count >= self.outcomes
        return is_full or time.monotonic() >= self.deadline

    def to_grow(self, envelope: Envelope, factor: float) -> Budget:
        """The part that lets the envelope's stored outcomes, and so its cost, grow by `factor`."""
        return replace(self, outcomes=min(self.outcomes, factor * envelope.outcome_count))

    def expand(self, envelope: Envelope, nodes: Integers) -> None:
        """Expand those of `nodes` that are on the fringe, in order, until the budget is spent."""
        nodes = nodes[envelope.graph.on_fringe[nodes]]
        while len(nodes) and not self.is_spent(envelope):
            # Any outcome may be a new state.
            room = min(
                self.states - len(envelope), self.outcomes - envelope.outcome_count, _BATCH_OUTCOMES
            )
            count = 1 + int(room * envelope.expanded / envelope.outcome_count)
            envelope.expand(nodes[:count])
            nodes = nodes[count:]
