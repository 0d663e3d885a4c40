"""All that tests of the solvers know of the package's inside."""

from mdpdsl.core.arrays import largest
from mdpdsl.core.diagnostics import ModelError
from mdpdsl.core.progress import listening
from mdpdsl.model.labels import Actions, States
from mdpdsl.model.mdp import MDP, Start
from mdpdsl.model.objective import Objective
from mdpdsl.model.runs import compacted, lines_above, moments_of
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.algorithms import backward_induction
from mdpdsl.solvers.algorithms.registry import SUITABLE
from mdpdsl.solvers.dispatch import solve
from mdpdsl.solvers.evaluation import evaluate
from mdpdsl.solvers.linalg import direct
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.linalg.direct import narrow_band
from mdpdsl.solvers.linalg.system import LinearSolverState, LinearSystem
from mdpdsl.solvers.lookahead import look_ahead
from mdpdsl.solvers.operators.restriction import chain_of
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.policies import named_policy
from mdpdsl.solvers.settings import Settings

__all__ = [
    "MDP",
    "SUITABLE",
    "Actions",
    "Chain",
    "Dynamics",
    "LinearSolverState",
    "LinearSystem",
    "ModelError",
    "Objective",
    "Settings",
    "SparseOperator",
    "Start",
    "States",
    "backward_induction",
    "chain_of",
    "compacted",
    "direct",
    "evaluate",
    "largest",
    "lines_above",
    "listening",
    "look_ahead",
    "moments_of",
    "named_policy",
    "narrow_band",
    "solve",
]
