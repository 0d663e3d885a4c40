"""Queues whose poor policies take longer to get anywhere than doubles can count."""

import itertools

import pytest

import mdpdsl

SERVER = """
param arrive = 0.1
param room = 15
minimize
state jobs: 0..room
state on: bool
action serve(working: bool) {
  let rate = if working then 0.5 else 0
  event ~ {1: arrive, -1: rate, 0: 1 - arrive - rate}
  jobs' = clamp(jobs + event, 0, room)
  on' = working
  cost 0.5 * jobs + working + 5 * (working and not on)
}
"""
WALK = """
param arrive = 0.1
param room = 15
minimize
state jobs: 0..room
action serve(effort: 0..2) {
  let rate = [0.01, 0.2, 0.55][effort]
  event ~ {1: arrive, -1: rate, 0: 1 - arrive - rate}
  jobs' = clamp(jobs + event, 0, room)
  cost 0.1 + effort ** 2
}
"""
MODELS = {
    "average server": SERVER + "average",
    "average walk": WALK + "average; always { cost jobs / 10 }",
    "total server": SERVER + "discount 1; terminal jobs == 0",
    "total walk": WALK + "discount 1; terminal jobs == 0",
    "reaching walk": WALK.replace("cost 0.1 +", "cost 0 *")
    + "discount 1; terminal jobs == 0 value -1",
    "either end": WALK.replace("cost 0.1 +", "cost 0 *")
    + "discount 1; terminal jobs == 0 value 1; terminal jobs == room",
    "discounted server": SERVER + "discount 0.99999",
}


@pytest.mark.parametrize("name", MODELS)
def test_policy_iterations_agree_and_converge(name):
    for case in itertools.product([0.02, 0.1, 0.25, 0.4], [15, 40, 150]):
        mdp = mdpdsl.loads(MODELS[name], params={"arrive": case[0], "room": case[1]})
        first, second = (
            mdpdsl.solve(mdp, algorithm=algorithm, max_iterations=400)
            for algorithm in ("auto", "policy-iteration")
        )
        assert first.converged and second.converged, case
        slack = first.error_bound + second.error_bound
        assert slack < 1e-8 * abs(first.values).max() + 2e-6, case
        assert first.values == pytest.approx(second.values, abs=slack, rel=0), case


@pytest.mark.parametrize("algorithm", ["auto", "policy-iteration"])
def test_the_better_of_two_wells_is_found(algorithm):
    mdp = mdpdsl.loads("""minimize; average; state x: 0..60
        action idle { x' ~ {min(x + 1, 60): 0.4, x: 0.6}; cost 0.1 }
        action work { x' ~ {min(x + 1, 60): 0.01, max(x - 1, 0): 0.45, x: 0.54}; cost 3 }
        always { cost min(x, 20) / 10 }""")
    found, swept = (mdpdsl.solve(mdp, algorithm=name) for name in (algorithm, "value-iteration"))
    assert found.converged and found.values.max() < 2
    assert found.values == pytest.approx(swept.values, abs=1e-6)


@pytest.mark.parametrize("spread", [2, 2.7])
def test_a_goal_that_is_certain_but_takes_for_ever(spread):
    mdp = mdpdsl.loads(f"""discount 1; state x: 0..30; terminal x == 30 value 1
        action draw {{ x' ~ normal(10, {spread}, 0..30) }}""")
    for result in (mdpdsl.solve(mdp), mdpdsl.evaluate(mdp, "uniform")):
        assert result.converged and result.error_bound == 0
        assert (result.values == 1).all()


def test_the_linear_program_of_a_fishery_that_the_simplex_method_fails_on():
    mdp = mdpdsl.loads("""average; state x: 1..600
        action harvest(k: 0..3) {
          let birth = 0.5 * x / 600 * (1.2 - x / 600) * (x < 600)
          let death = (0.1 + 0.1 * k) * x / 600 * (x > 1)
          x' ~ {x + 1: birth, x - 1: death, x: 1 - birth - death}
          reward 0.1 * k * x
        }""")
    program, iterated = (mdpdsl.solve(mdp, algorithm=name) for name in ("linear-program", "auto"))
    assert program.converged and program.values == pytest.approx(iterated.values, abs=2e-6)


def test_the_text_says_why_little_is_proved_and_calls_no_such_policy_optimal():
    epidemic = mdpdsl.loads("""average; minimize; state ill: 0..500
        action treat(k: 0..2) {
          let more = 0.5 * ill / 500 * (1 - ill / 500)
          let fewer = (0.2 + 0.1 * k) * ill / 500
          ill' ~ {ill + 1: more, ill - 1: fewer, ill: 1 - more - fewer}
          cost ill + 50 * k
        }""")
    text = mdpdsl.evaluate(epidemic, "uniform").to_text()
    assert "More iterations would not help" in text and "Optimal to within" not in text
    cut_short = mdpdsl.solve(epidemic, algorithm="value-iteration", max_iterations=3)
    assert "More iterations would not help" not in cut_short.to_text()
