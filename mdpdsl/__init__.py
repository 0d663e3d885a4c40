"""Write a Markov decision process as text and solve it with a proved error bound.

Each name is imported when it is first used, so that a command loads only what it needs.
"""

lazy from mdpdsl.api.check import check
lazy from mdpdsl.api.convert import (
    ConversionWarning,
    from_arrays,
    from_gymnasium,
    save,
    to_arrays,
    to_gymnasium,
)
lazy from mdpdsl.api.evaluate import evaluate
lazy from mdpdsl.api.examples import example_names, example_text
lazy from mdpdsl.api.explain import explain
lazy from mdpdsl.api.loading import load, loads
lazy from mdpdsl.api.plan import plan
lazy from mdpdsl.api.simulate import simulate
lazy from mdpdsl.api.solve import solve
lazy from mdpdsl.api.sweep import sweep
lazy from mdpdsl.core.diagnostics import (
    ConvergenceWarning,
    Diagnostic,
    ModelError,
    ModelWarning,
    OptionError,
)
lazy from mdpdsl.core.limits import Limits
lazy from mdpdsl.core.parallel import set_threads
lazy from mdpdsl.model.mdp import MDP
lazy from mdpdsl.report.results.evaluation import PolicyEvaluation
lazy from mdpdsl.report.results.explanation import Explanation
lazy from mdpdsl.report.results.outline import Outline
lazy from mdpdsl.report.results.plan import Plan
lazy from mdpdsl.report.results.simulation import Simulation
lazy from mdpdsl.report.results.solution import Solution
lazy from mdpdsl.report.results.sweep import Sweep

__version__ = "0.2.0"
__all__ = [
    "MDP",
    "ConvergenceWarning",
    "ConversionWarning",
    "Diagnostic",
    "Explanation",
    "Limits",
    "ModelError",
    "ModelWarning",
    "OptionError",
    "Outline",
    "Plan",
    "PolicyEvaluation",
    "Simulation",
    "Solution",
    "Sweep",
    "check",
    "evaluate",
    "example_names",
    "example_text",
    "explain",
    "from_arrays",
    "from_gymnasium",
    "load",
    "loads",
    "plan",
    "save",
    "set_threads",
    "simulate",
    "solve",
    "sweep",
    "to_arrays",
    "to_gymnasium",
]
