import pytest
from scipy import stats

import mdpdsl
from tests.compiler.internals import Explorer, compile_text
from tests.compiler.reading import assert_same_choices, choices_of, refusals, reward_of

STOCK = "state s[i in 1..3]: 2 * i..2 * i"  # always [2, 4, 6]


def renamed(choices, names):
    def rename(label):
        for old, new in names.items():
            label = label.replace(old, new)
        return label

    return {
        (rename(state), rename(action)): (reward, {rename(s): p for s, p in chances.items()})
        for (state, action), (reward, chances) in choices.items()
    }


def test_a_model_with_arrays_is_the_one_written_out():
    arrays = """discount 0.9; state x[1..2]: 0..2
        action fill(level[i in 1..2]: x[i]..2) {
          demand[i in 1..2] ~ poisson(i)
          for i in 1..2 { x'[i] = max(level[i] - demand[i], 0); cost x'[i] }
        }"""
    by_hand = """discount 0.9; state a: 0..2; state b: 0..2
        action fill(p: a..2, q: b..2) {
          d ~ poisson(1); e ~ poisson(2)
          a' = max(p - d, 0); b' = max(q - e, 0); cost a' + b'
        }"""
    expected = renamed(choices_of(compile_text(by_hand)), {"a=": "x[1]=", "b=": "x[2]="})
    expected = renamed(expected, {"(": "([", ")": "])"})
    assert_same_choices(choices_of(compile_text(arrays)), expected)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("s[1] + s[3]", 8),
        ("s[x]", 6),
        ("first(s)", 2),
        ("first(s[2..3])", 6),
        ("first(if x > 0 then s else [7, 8])", 2),
        ("sum(s[x..2]) + len(s[5..4])", 0),
        ("sum(s[2..x])", 10),
        ("prod(s) + prod([])", 49),
        ("prod([0.5 for i in 1..x])", 0.125),
        ("[v * v for v in s if true][2]", 36),
        ("max([s[i] for i in 1..3 if i != 3])", 4),
        ("[v for v in [5, 6, 7] if v != 6][1]", 7),
        ("sum([[i for i in 0..3 if i != j][1] for j in 0..3])", 6),
        ("len([v for v in s if v > x])", 2),
        ("sum([12 // (v - 2) for v in s if v != 2])", 9),
        ("any([v > 5 for v in s]) + 2 * all([v > 2 for v in s if v != 2])", 3),
        ("any([true for v in []]) + 2 * all([false for v in s[1..0]])", 2),
        ("len([d for d in direction if d != up])", 3),
        ("if x > 3 then s[9] else 1", 1),
    ],
)
def test_expression(expression, expected):
    assert reward_of(f"reward {expression}", f"{STOCK}; let first(a) = a[1]") == expected


def test_labels_of_symbols_rows_and_empty_arrays():
    mdp = compile_text("""discount 0.9
        state queue[c in {gold, "no frills"}]: 0..0; state none[1..0]: bool
        state tri[r in 0..1][0..r]: 1..1
        action a(e[1..0]: bool, k: 5..5, m[0..1][0..0]: {on}) { none' = [] }""")
    assert mdp.states.labels == [
        'queue[gold]=0,queue["no frills"]=0,tri[0][0]=1,tri[1][0]=1,tri[1][1]=1'
    ]
    assert mdp.states.index(mdp.states.labels[0]) == 0
    assert mdp.actions.labels == ["a([],5,[[on],[on]])"]


def test_symbols_index_by_the_arrays_own_order():
    text = """discount 0; state kind: {basic, gold}; state q[c in {gold, basic}]: 0..1
        action serve { q'[kind] = 0; reward q[gold] }"""
    choice = choices_of(compile_text(text))["kind=basic,q[gold]=1,q[basic]=1", "serve"]
    assert choice == (1, {"kind=basic,q[gold]=1,q[basic]=0": 1})


def test_a_drawn_index_sets_one_element_and_spares_another():
    text = """discount 0; state x[0..2]: 0..1
        action a { x'[0] = 1; k ~ {1: 0.25, 2: 0.75}; x'[k] = 1 }"""
    _, chances = choices_of(compile_text(text))["x[0]=0,x[1]=0,x[2]=0", "a"]
    assert chances == {"x[0]=1,x[1]=1,x[2]=0": 0.25, "x[0]=1,x[1]=0,x[2]=1": 0.75}


@pytest.mark.parametrize("chances", [[0.2, 0.3, 0.5], [1, 0, 0], [0, 0.5, 0.5], [0.5, 0.5, 0]])
def test_multinomial_against_scipy(chances):
    text = f"discount 0; state c[1..3]: 0..4; action a {{ c' ~ multinomial(4, {chances}) }}"
    _, found = next(iter(choices_of(compile_text(text)).values()))
    counts = [[int(part[-1]) for part in label.split(",")] for label in found]
    assert list(found.values()) == pytest.approx(stats.multinomial(4, chances).pmf(counts))


def test_a_tiny_chance_of_a_multinomial_stays():
    reward = reward_of("c ~ multinomial(x, [1, 1e-20]); reward c[1]")
    assert reward == pytest.approx(3e-20, rel=1e-12, abs=0)


def test_a_list_is_read_before_any_element_is_set():
    text = "discount 0; state x[0..1]: 0..1; action a { x' = [1, x'[0]] }"
    assert [each.code for each in refusals(text)] == ["read-before-set"]


def test_start_blocks_and_policies_take_lists():
    mdp = mdpdsl.loads("""discount 0.5; state x[1..2]: 0..2
        start { x[i in 1..2] = i }
        action put(to[1..2]: 0..2) { x' = to; reward sum(x) }
        policy flip = put([2 - v for v in x])""")
    assert mdpdsl.evaluate(mdp, "flip").start_value == pytest.approx((3 + 0.5) / 0.75, abs=1e-5)


@pytest.mark.parametrize("start", ["sum(on) == 0", "not any(on)", "all([not v for v in on])"])
def test_more_than_64_variables(start):
    text = f"""discount 0.5; state on[0..99]: bool; start {start}; reachable
        terminal all(on)
        action light {{ on'[sum(on)] = true; reward 1 }}"""
    assert len(compile_text(text).states) == 101
    plan = mdpdsl.plan(Explorer(text)).to_dict()
    assert plan["lower"] <= 2 <= plan["upper"] + 1e-12 < 2.01


def test_a_sweep_sees_a_param_that_only_sizes_an_array():
    text = (
        "param n = 1; discount 0; state x[1..n]: 1..1; start x[1] == 1; action a { reward sum(x) }"
    )
    assert [len(compile_text(text, {"n": n}).states.columns) for n in (1, 3)] == [1, 3]
    assert "n" in compile_text(text).params_read.by_process


def test_draws_that_no_action_reads_are_made_once_for_all_actions():
    """Two perishables with substitution, whose long tails would not fit for each action."""
    text = """average; state a: 0..2; state b: 0..2
        action order(p: 0..2, q: 0..2) {
          want_a ~ poisson(1); want_b ~ poisson(1); switch ~ binomial(max(want_b - b, 0), 0.5)
          a' = p; b' = q; reward min(want_a + switch, a)
        }"""
    reward, _ = choices_of(compile_text(text))["a=2,b=0", "order(1,1)"]
    assert reward == pytest.approx(stats.poisson(1.5).expect(lambda k: k.clip(0, 2)))


def test_actions_and_formulas_hide_the_built_in_names():
    mdp = mdpdsl.loads("""discount 0; state x: 0..1
        let usual = if x == 0 then prod(all()) else inf
        let all = 2
        action prod(n: 0..2) { reward prod([n, 3]) }
        action inf { }
        policy p = usual""")
    assert mdpdsl.evaluate(mdp, "p").values.tolist() == [6, 0]
