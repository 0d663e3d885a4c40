"""Small random models, and their answers by dense algebra over every deterministic policy."""

import itertools
import random

import numpy as np

from tests.solvers.internals import MDP, Actions, Dynamics, Objective, States

SPLITS = [(1.0,), (1.0,), (0.5, 0.5), (0.25, 0.75), (0.125, 0.5, 0.375), (0.3, 0.7)]
REWARD_POOLS = [
    (0, 0, 0, -1, -2),
    (0, 0, 0, 0, 1),
    (0, 0, 0, 1, -1, -3),
    (-1, -2),
    (0,),
    (1, -1, 0),
]


def build(table, terminal_value, objective, final_value=None):
    """`table[state]` lists that state's choices as (reward, {successor: probability})."""
    choices = [choice for row in table for choice in row]
    rows = list(dict.fromkeys(tuple(outcomes.items()) for _, outcomes in choices))
    dynamics = Dynamics(
        np.cumsum([0, *map(len, table)], dtype=np.uint32),
        np.array([a for row in table for a in range(len(row))], np.int32),
        np.array([reward for reward, _ in choices], np.float64),
        np.array([rows.index(tuple(outcomes.items())) for _, outcomes in choices], np.uint32),
        np.cumsum([0, *map(len, rows)], dtype=np.uint32),
        np.array([successor for row in rows for successor, _ in row], np.uint32),
        np.array([chance for row in rows for _, chance in row], np.float64),
        np.array(terminal_value, np.float64),
    )
    actions = Actions.named([f"a{a}" for a in range(max(map(len, table)))])
    states = States.numbered(len(table))
    return MDP(None, objective, states, actions, dynamics, final_value=final_value)


def random_model(seed, criterion):
    """Many rewards are zero and many moves are certain, so free loops and ties abound."""
    rng = random.Random(f"{criterion} {seed}")
    acting = rng.randint(1, 4)
    count = acting + (0 if criterion == "average" else rng.choice([0, 1, 1, 2]))
    pool = rng.choice(REWARD_POOLS)

    def choice():
        split = rng.choice([split for split in SPLITS if len(split) <= count])
        return rng.choice(pool), dict(zip(rng.sample(range(count), len(split)), split, strict=True))

    table = [[choice() for _ in range(rng.randint(1, 3) * (s < acting))] for s in range(count)]
    ends = [0 if row else rng.choice([0, 0, 1, -2, 3]) for row in table]
    discounts = {"discounted": [0, 0.5, 0.9, 0.99], "horizon": [1, 0.9]}.get(criterion, [1])
    horizon = rng.randint(1, 3) if criterion == "horizon" else None
    objective = Objective(criterion, float(rng.choice(discounts)), horizon)
    return build(table, ends, objective, np.array(ends, float) if horizon else None)


def dense(mdp):
    """Each choice's row of probabilities."""
    dynamics = mdp.dynamics
    rows = np.zeros((len(dynamics.outcome_start) - 1, len(mdp.states)))
    owner = np.repeat(np.arange(len(rows)), np.diff(dynamics.outcome_start))
    rows[owner, dynamics.successor] = dynamics.probability
    return rows[dynamics.distribution]


def chain_of(mdp, weights):
    """The matrix and the rewards of a policy; a terminal state earns its value and stops."""
    dynamics, count = mdp.dynamics, len(mdp.states)
    mixing = np.zeros((count, len(weights)))
    mixing[np.repeat(np.arange(count), np.diff(dynamics.choice_start)), range(len(weights))] = (
        weights
    )
    return mixing @ dense(mdp), mixing @ dynamics.reward + dynamics.terminal_value


def weights_of(mdp, actions):
    return mdp.dynamics.taking(np.asarray(actions, np.int32)).astype(float)


def limit_matrix(matrix):
    """The long-run share of time in each state, and which states reach which."""
    count = len(matrix)
    reach = np.linalg.matrix_power(np.eye(count) + matrix, count) > 0
    recurrent = (reach <= reach.T).all(axis=1) & (matrix.sum(axis=1) > 0)
    limit = np.zeros((count, count))
    for state in np.flatnonzero(recurrent):
        members = np.flatnonzero(reach[state])
        system = (np.eye(len(members)) - matrix[np.ix_(members, members)]).T
        system[0] = 1
        limit[state, members] = np.linalg.solve(system, np.eye(len(members))[0])
    transient = np.eye(count) - matrix * ~recurrent[:, None]
    return np.linalg.solve(transient, limit), reach, recurrent


def gain_and_bias(matrix, rewards):
    limit, _, _ = limit_matrix(matrix)
    gain = limit @ rewards
    return gain, np.linalg.solve(np.eye(len(matrix)) - matrix + limit, rewards - gain)


def total_of(matrix, rewards):
    """The total, and where it has no limit: there it is only the mean of its partial sums."""
    _, reach, recurrent = limit_matrix(matrix)
    gain, total = gain_and_bias(matrix, rewards)
    gaining, losing = (reach @ (recurrent & (sign * gain > 1e-9)) for sign in (1, -1))
    cancelling = reach @ (recurrent & (np.abs(gain) <= 1e-9) & (rewards != 0))
    total = np.where(gaining, np.inf, np.where(losing, -np.inf, total))
    return total, (gaining & losing) | (cancelling & np.isfinite(total))


def worth(mdp, weights):
    """A stationary policy's values, NaN where they are undefined."""
    matrix, rewards = chain_of(mdp, weights)
    if mdp.objective.criterion == "average":
        return gain_and_bias(matrix, rewards)[0]
    if mdp.objective.criterion == "total":
        total, undefined = total_of(matrix, rewards)
        return np.where(undefined, np.nan, total)
    return np.linalg.solve(np.eye(len(matrix)) - mdp.objective.discount * matrix, rewards)


def staged_worth(mdp, weights_by_step):
    values = mdp.final_value
    for weights in reversed(weights_by_step):
        matrix, rewards = chain_of(mdp, weights)
        values = rewards + mdp.objective.discount * matrix @ values
    return values


def policies(mdp):
    options = [range(count) if count else [-1] for count in np.diff(mdp.dynamics.choice_start)]
    return list(itertools.product(*options))


def every_worth(mdp):
    return np.array([worth(mdp, weights_of(mdp, policy)) for policy in policies(mdp)])


def best_over_horizon(mdp):
    """The best of all deterministic policies for each step in turn."""
    chains = [chain_of(mdp, weights_of(mdp, policy)) for policy in policies(mdp)]
    values = mdp.final_value
    for _ in range(mdp.objective.horizon):
        values = np.max([r + mdp.objective.discount * p @ values for p, r in chains], axis=0)
    return values
