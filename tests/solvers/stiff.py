"""Seeded stiff models of five kinds, and their answers in exact fractions."""

import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
from gmpy2 import mpq

from tests.solvers import oracle
from tests.solvers.internals import Objective, Start

# Stands in for a discount of 1. The models here take far fewer than 10 ** 150 steps to settle.
HASTE = mpq(1, 2**700)
_REWARD_POOLS = [
    (0,),
    (0, 0, 0, -1, -1e12),
    (0, 0, -1e-12, -3),
    (1, -1, 0.3, 1e9),
    (0, 0, 0, 1e-20),
    (-1, -2, -1e-8),
]


def moves(state, *ways):
    """A distribution from (successor, chance) pairs. The rest of the chance stays put."""
    outcomes = {}
    for successor, chance in (*ways, (state, 1 - sum(chance for _, chance in ways))):
        if chance > 0:
            outcomes[successor] = outcomes.get(successor, 0) + chance
    return outcomes


def reliability(rng, top):
    """Parts fail at a rate down to 1e-9, and crews repair them."""
    top = min(top, rng.randint(2, 8))
    fail, mend = 10 ** -rng.uniform(4, 9), 10 ** -rng.uniform(1, 3)
    outage, wage = 10 ** rng.uniform(0, 9), rng.choice([0, 4])
    return [
        [
            (
                -outage * (down == top) - wage * crews,
                moves(down, (down + 1, (top - down) * fail), (down - 1, min(down, crews) * mend)),
            )
            for crews in range(3)
        ]
        for down in range(top + 1)
    ], top


def epidemic(rng, top):
    spread, price = rng.uniform(1.2, 3), rng.uniform(0, 50)

    def choice(ill, on):
        rise = spread * (1 - 0.2 * on) * ill * (top - ill) / top / (4 * top)
        return -ill - price * on, moves(ill, (ill + 1, rise), (ill - 1, ill / (4 * top)))

    return [[choice(ill, on) for on in (0, 1)] for ill in range(top + 1)], 0


def overloaded_queue(rng, top):
    arrive, price = rng.uniform(0.1, 0.45), 10 ** rng.uniform(0, 4)
    speeds = [arrive * rng.uniform(0.1, 0.9), arrive * rng.uniform(0.9, 1.2)]
    return [
        [
            (
                -price * fast - (jobs == top),
                moves(jobs, (min(jobs + 1, top), arrive), (max(jobs - 1, 0), speed)),
            )
            for fast, speed in enumerate(speeds)
        ]
        for jobs in range(top + 1)
    ], 0


def scattered(rng, top, rewards, rarest):
    """Moves to near and far states, with chances of many sizes."""

    def choice(state):
        near = [min(max(state + rng.randint(-3, 3), 0), top) for _ in range(2)]
        successors = [*near, rng.randint(0, top) if rng.random() < 0.2 else state]
        chances = (0.33 * 10 ** -rng.choice([0, 0, rng.uniform(0, rarest)]) for _ in range(3))
        return rewards(state), moves(state, *zip(successors, chances, strict=True))

    return [[choice(state) for _ in range(rng.randint(1, 3))] for state in range(top + 1)], 0


def huge_penalty(rng, top):
    penalty, bad = 10 ** rng.uniform(8, 15), set(rng.sample(range(top + 1), top // 8 + 1))
    return scattered(rng, top, lambda state: rng.uniform(-2, -0.1) - penalty * (state in bad), 2)


def tiny_risk(rng, top):
    return scattered(rng, top, lambda state: 0.0, 9)


KINDS = (reliability, epidemic, overloaded_queue, huge_penalty, tiny_risk)


def stiff_model(seed, most_states):
    rng = random.Random(seed)
    kind = KINDS[seed % len(KINDS)]
    table, end = kind(rng, rng.randint(most_states // 2, most_states - 1))
    criterion = "total" if kind is tiny_risk else rng.choice(["total", "average", "discounted"])
    discount = 1 - 10 ** -rng.uniform(2, 10) if criterion == "discounted" else 1.0
    ends = [0.0] * len(table)
    if criterion == "total":
        table[end] = []
    if kind is tiny_risk:
        table[-1], ends[-1] = [], rng.choice([-1.0, 1.0])
    mdp = oracle.build(table, ends, Objective(criterion, discount))
    start = Start(np.array([rng.randrange(len(table))]), np.ones(1))
    return replace(mdp, start=start)


def tangled_model(seed, most_states):
    """Many components and free loops, with rewards, endings and chances of very unlike sizes."""
    rng = random.Random(seed)
    criterion = rng.choice(["total", "total", "average", "discounted"])
    count = rng.randint(most_states // 2, most_states)
    pool = rng.choice(_REWARD_POOLS)
    if criterion == "total" and max(pool) > 0 and rng.random() < 0.7:
        pool = (0, 0, -1)
    reach, drift = rng.choice([2, 4]), rng.choice([0, 0, 1, 2])

    def choice(state):
        steps = [rng.randint(drift - reach, reach) for _ in range(rng.choice([1, 2, 2, 3]))]
        usual, *others = (min(max(state + step, 0), count - 1) for step in steps)
        reward = rng.choice(pool)
        chances = [0.4 * 10 ** -rng.choice([0, 0, 0, rng.uniform(0, 12)]) for _ in others]
        return reward, moves(usual, *zip(others, chances, strict=True))

    table = [[choice(state) for _ in range(rng.randint(1, 3))] for state in range(count)]
    ends = [0.0] * count
    if criterion != "average":
        terminals = max(2, count // 10) if criterion == "total" else rng.choice([0, 2])
        for state in rng.sample(range(count), terminals):
            table[state], ends[state] = [], rng.choice([0, 1, 1, -1, 1e-18, -1e10])
    discount = 1 - 10 ** -rng.uniform(0.1, 12) if criterion == "discounted" else 1.0
    mdp = oracle.build(table, ends, Objective(criterion, discount))
    start = Start(np.array([rng.randrange(count)]), np.ones(1))
    return replace(mdp, start=start) if seed % 3 else mdp


def exact_worth(mdp, policy):
    """What `policy` earns and the optimum, by policy iteration from it in fractions."""
    dynamics, criterion = mdp.dynamics, mdp.objective.criterion
    discount = mpq(mdp.objective.discount) if criterion == "discounted" else 1 - HASTE
    start, successor, chance = (each.tolist() for each in dynamics.gather(slice(None)))
    rows = []
    for first, last in pairwise(start):
        chances = list(map(mpq, chance[first:last]))
        scale = discount / sum(chances)
        rows.append({s: p * scale for s, p in zip(successor[first:last], chances, strict=True)})
    rewards, firsts = list(map(mpq, dynamics.reward)), dynamics.choice_start.tolist()
    taken = {s: firsts[s] + int(action) for s, action in enumerate(policy) if action >= 0}
    earned = None
    while True:
        values = _solve(
            [
                (rewards[taken[s]], dict(rows[taken[s]])) if s in taken else (mpq(end), {})
                for s, end in enumerate(dynamics.terminal_value)
            ]
        )
        earned, before = earned or values, dict(taken)
        for s in taken:
            q = {
                c: rewards[c] + sum(p * values[t] for t, p in rows[c].items())
                for c in range(firsts[s], firsts[s + 1])
            }
            if max(q.values()) > values[s]:
                taken[s] = max(q, key=q.get)
        if taken == before:
            scale = HASTE if criterion == "average" else 1
            return [scale * value for value in earned], [scale * value for value in values]


def _solve(equations):
    """Each is x = constant + sum(weight * x[other]), as (constant, {other: weight})."""
    for s, (constant, row) in enumerate(equations):
        while row and (earlier := min(row)) < s:
            share, (known, others) = row.pop(earlier), equations[earlier]
            constant += share * known
            for other, weight in others.items():
                row[other] = row.get(other, 0) + share * weight
        moving = 1 - row.pop(s, 0)
        equations[s] = constant / moving, {other: weight / moving for other, weight in row.items()}
    values = {}
    for s, (constant, row) in reversed(list(enumerate(equations))):
        values[s] = constant + sum(weight * values[other] for other, weight in row.items())
    return [values[s] for s in range(len(equations))]


def assert_proved(mdp, answer, context):
    """Each value, and what the policy earns, is within that state's own error of the truth."""
    for truths in exact_worth(mdp, answer.policy):
        for value, error, truth in zip(answer.values, answer.errors, truths, strict=True):
            if np.isinf(value):
                assert truth * np.sign(value) > 1e100, context
            else:
                assert abs(mpq(value) - truth) <= error + 1e-100 * (1 + abs(truth)), context
