"""A policy's rules as text."""

from collections.abc import Iterator

from mdpdsl.analysis.rules import wording
from mdpdsl.analysis.rules.search import RuleSet
from mdpdsl.core.doors import option
from mdpdsl.report.data.explanation import ExplanationData
from mdpdsl.report.text.backup import backup_text
from mdpdsl.report.text.layout import left_out, paragraphs, printable
from mdpdsl.report.text.numbers import bound_text, counted, number
from mdpdsl.report.text.occupancy import discounted_text, is_slow_to_settle, occupancy_text
from mdpdsl.report.text.phrases import model_line

_MOST_SYMBOLS_SHOWN = 8


def explanation_text(result: ExplanationData, rows: int | None) -> str:
    answer, mdp = result.answer, result.answer.mdp
    if result.declares and result.declaration:
        return f"# {_verdict(result)}\n{result.declaration}"
    heading = [model_line(mdp)]
    if not answer.converged:
        heading.append(f"NOT CONVERGED: values may be off by {bound_text(answer.error_bound)}")
    if result.backup:
        return paragraphs("\n".join(heading), backup_text(answer, result.backup, rows))
    if answer.start_value is not None:
        heading.append(f"Start value {number(answer.start_value, answer.start_error_bound or 0.0)}")
    return paragraphs(
        "\n".join(heading),
        "\n".join([_verdict(result), *_outline(result.found, rows)]) if result.found else None,
        occupancy_text(mdp, result.occupancy, result.start, rows) if result.occupancy else None,
        _near_future(result, rows),
        "\n".join(map(printable, result.notes)),
    )


def _near_future(result: ExplanationData, rows: int | None) -> str | None:
    """Shown only where the long run says little about the steps that count."""
    share, mdp = result.discounted_share, result.answer.mdp
    if share is None or (result.occupancy and not is_slow_to_settle(mdp, result.occupancy)):
        return None
    return discounted_text(mdp, share, rows)


def _verdict(result: ExplanationData) -> str:
    assert result.found
    size, loss = counted(result.found.tree.size, "rule"), result.found.loss
    if loss is None:
        return f"{size}, under which the total has no limit"
    if result.found.is_optimal:
        within = bound_text(loss.worst + loss.error_bound)
        return f"{size}, optimal in every state to within {within}"
    worst = number(loss.worst, loss.error_bound, most=4)
    state = result.answer.mdp.states.label(loss.worst_state)
    at_start = number(loss.start or 0.0, loss.error_bound, most=4)
    return printable(
        f"{size}, losing {at_start} from {result.start} and at most {worst} (in {state})"
    )


def _outline(found: RuleSet, rows: int | None) -> Iterator[str]:
    lines = wording.outline(found.tree)
    most_symbols = None if rows is None else _MOST_SYMBOLS_SHOWN
    for line in lines[:rows]:
        condition = line.test.text(most_symbols) if line.test else "always"
        then = f" -> {line.action}" if line.action else ""
        yield printable(f"{'  ' * (line.depth + 1)}{condition}{then}")
    if rest := sum(line.action is not None for line in lines[len(lines[:rows]) :]):
        yield left_out(rest, "rule")
        yield f"For fewer rules and what they lose, use {option('max_rules')}."
