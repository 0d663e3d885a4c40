"""The ways in which a caller may give a policy."""

from collections.abc import Mapping
from typing import Any

from mdpdsl.core.diagnostics import bad_option
from mdpdsl.model.mdp import MDP, Policy
from mdpdsl.report.results.solution import Solution
lazy from mdpdsl.formats.policies.mapping import policy_from_mapping
lazy from mdpdsl.solvers.policies import named_policy, policy_of

GivenPolicy = str | Mapping[Any, Any] | Solution


def resolve_policy(mdp: MDP, policy: GivenPolicy) -> Policy:
    """A declared name or `uniform`, a mapping from states, or a solution, as a policy of `mdp`.

    A solution of another model, such as one with other params, is matched by its labels.
    """
    if isinstance(policy, str):
        return named_policy(mdp, policy)
    if isinstance(policy, Solution):
        if policy.mdp is mdp:
            return policy_of(policy.answer)
        policy = Solution(policy.answer).to_dict()
    if not isinstance(policy, Mapping):
        message = f"a policy is a name, a mapping from states or a solution, not {policy!r:.60}"
        raise bad_option(message)
    return policy_from_mapping(mdp, policy, "given")
