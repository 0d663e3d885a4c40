"""Files in other languages, which deserve one message rather than a hundred faults."""

import re

from mdpdsl.core.diagnostics import Diagnostic, Span
from mdpdsl.core.doors import option

_REWRITE = "`mdpdsl examples` shows models in this one"
# Each pattern matches a line that no model holds.
_SIGNATURES = (
    (
        r"endmodule\b|module +\w+ *(?:=.*)?$|(?:mdp|dtmc|ctmc|pomdp) *(?://.*)?$",
        "a PRISM model",
        "export it from PRISM or Storm as a UMB file, which mdpdsl reads",
    ),
    (
        r"(?:domain|instance|non-fluents) +[\w-]+ *\{|(?:pvariables|cpfs) *\{",
        "an RDDL model",
        f"that is another language: {_REWRITE}",
    ),
    (
        r"(?:integrator|nsteps|emtol|coulombtype|tcoupl|cutoff[-_]scheme|nstlist)[ \t]*=.*$",
        "a GROMACS parameter file",
        "GROMACS uses the extension .mdp too, but mdpdsl solves Markov decision processes",
    ),
    (r"\(define *\((?:domain|problem)\b", "a PDDL file", f"that is another language: {_REWRITE}"),
    (
        r"values *: *(?:reward|cost) *$|T *: *\S+",
        "a file in Cassandra's format",
        "read it with {as_cassandra}",
    ),
)
_SEARCHED = 100_000  # characters


def foreign_file(text: str) -> Diagnostic | None:
    start = text[:_SEARCHED]
    if "\0" in start:
        hint = "save the model as plain text in UTF-8"
        return Diagnostic("foreign-file", "this is not a text file", Span(1, 1, 1, 2), hint)
    if "\x1b[" in start and not re.search('"[^"\n]*\x1b', start):
        line = start.count("\n", 0, start.index("\x1b[")) + 1
        hint = "it was copied from a terminal: save it again without colours"
        return Diagnostic(
            "foreign-file", "this text has colour codes", Span(line, 1, line, 2), hint
        )
    # `integrator = 0` may also be a slip in a model of our own.
    if re.search(r"^[ \t]*action +\w[^\n{]{0,200}\{", start, re.MULTILINE):
        return None
    for pattern, what, hint in _SIGNATURES:
        if found := re.search(rf"^[ \t]*+({pattern})", start, re.MULTILINE):
            line, column = start.count("\n", 0, found.start()) + 1, found.start(1) - found.start()
            span = Span(line, column + 1, line, len(found[0]) + 1)
            message = f"this looks like {what}, not an mdpdsl model"
            hint = hint.format(as_cassandra=option("input_format", "cassandra"))
            return Diagnostic("foreign-file", message, span, hint)
    return None
