"""Policies to evaluate, simulate or start from."""

import numpy as np

from mdpdsl.core.arrays import ActionIds, Flags, Floats, owners
from mdpdsl.core.diagnostics import did_you_mean, fault
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import MDP, Policy
from mdpdsl.solvers.operators import operator_of


def named_policy(mdp: MDP, name: str) -> Policy:
    """A policy that the model declares, or the built-in `uniform`."""
    if name in mdp.policies:
        return mdp.policies[name]
    if name != "uniform":
        known = [*mdp.policies, "uniform"]
        hint = did_you_mean(name, known) or f"the model has: {', '.join(known)}"
        raise fault("unknown-policy", f"there is no policy `{name}`", hint=hint)

    def weights(step: int) -> Floats:
        counts = np.diff(operator_of(mdp, step).choices().start)
        return 1.0 / np.repeat(counts, counts).astype(np.float64)

    return Policy(name, weights, reads_step=mdp.build_step is not None)


def policy_taking(mdp: MDP, name: str, actions: ActionIds) -> Policy:
    """The policy with these actions, of shape (states,) or (horizon, states)."""

    def weights(step: int) -> Floats:
        choices = operator_of(mdp, step).choices()
        wanted = actions if actions.ndim == 1 else actions[step]
        taken: Flags = choices.action == np.repeat(wanted, np.diff(choices.start))
        missing = ~mdp.is_terminal
        if np.count_nonzero(taken) < np.count_nonzero(missing):
            missing[owners(choices.start)[taken]] = False
            state = int(missing.argmax())
            action = f"`{mdp.actions.label(wanted[state])}`" if wanted[state] >= 0 else "no action"
            message = f"policy `{name}` takes {action} in `{mdp.states.label(state)}`"
            raise fault("unavailable-action", message, hint="choose an action available there")
        return taken.astype(np.float64)

    return Policy(name, weights, reads_step=actions.ndim == 2 or mdp.build_step is not None)


def policy_of(answer: Answer) -> Policy:
    staged = answer.stages is not None and len(answer.stages.policy) > 0
    actions = answer.stages.policy if answer.stages and staged else answer.policy
    return policy_taking(answer.mdp, "optimal", actions)
