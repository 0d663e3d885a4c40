import json

import lark
import pytest

from tests.syntax.internals import AstBuilder, declarations, tables
from tests.syntax.models import ROOT

NAMES = sorted(path.stem for path in ROOT.glob("grammars/*.json"))


def automaton(parser):
    """The states, numbered in the order in which they are met: Lark's own numbers vary by run."""
    conf = parser.parse_interactive("").parser_state.parse_conf
    order, described = [conf.start_state], []
    for state in order:
        for symbol, (_, target) in sorted(conf.states[state].items()):
            if isinstance(target, int):
                order += [target] * (target not in order)
                described.append((order.index(state), symbol, order.index(target)))
            else:
                kept = [getattr(each, "filter_out", None) for each in target.expansion]
                rule = [str(target), target.alias, kept, target.options.serialize()]
                described.append((order.index(state), symbol, json.dumps(rule)))
    return described, sorted((each.name, each.pattern.to_regexp()) for each in parser.terminals)


@pytest.mark.parametrize("name", NAMES)
def test_tables_match_the_grammar(name):
    """If not, run: python -m mdpdsl.syntax.parse.tables"""
    assert automaton(tables.load_parser(name)) == automaton(tables.build_parser(name))


def test_grammar_has_no_conflict(caplog):
    with caplog.at_level("DEBUG", lark.logger.name):
        lark.Lark.open(ROOT / "grammars/mdp.lark", parser="lalr", debug=True)
    assert "conflict" not in caplog.text


def test_another_release_of_lark_builds_its_own_tables(monkeypatch):
    monkeypatch.setattr(tables, "_LARK_RELEASE", ["0", "0"])
    monkeypatch.delattr(lark.Lark, "_load_from_dict")
    assert tables.load_parser("mdp", AstBuilder()).source_path.endswith("mdp.lark")


@pytest.mark.parametrize("name", ["recycling_robot", "maintenance", "slippery_grid", "car_rental"])
def test_larks_own_lexer_reads_the_same_declarations(name):
    text = (ROOT / "models" / f"{name}.mdp").read_text()
    ours = declarations(text)
    tree = tables.load_parser("mdp").parse(text)
    lists = [each for each in tree.iter_subtrees() if each.data in ("action", "param", "state")]
    kinds = [node.kind for node in ours if node.kind in ("action", "param", "state")]
    assert sorted(each.data for each in lists) == sorted(kinds)
