"""What the command line prints beside a result, Python code gets from `warnings`."""

import os
from collections.abc import Callable
from functools import wraps
from warnings import warn

from mdpdsl.core.diagnostics import ConvergenceWarning, ModelWarning
from mdpdsl.core.doors import by_door

_OWN_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep,)


def warns[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For a function that gives a model or a result: warn the line that called it.

    A model's warnings come when it is made, so a task repeats only those that its own `params`
    brought. The other doors show both kinds in their own ways.
    """

    @wraps(function)
    def warning(*args: P.args, **kwargs: P.kwargs) -> R:
        made = function(*args, **kwargs)
        if by_door(cli=False, python=True, http=False):
            known = getattr(args[0] if args else kwargs.get("mdp"), "warnings", ())
            for each in getattr(getattr(made, "mdp", made), "warnings", ()):
                if each not in known:
                    warn(ModelWarning(each), skip_file_prefixes=_OWN_FILES)
            if shortfall := getattr(made, "shortfall", None):
                warn(ConvergenceWarning(shortfall), skip_file_prefixes=_OWN_FILES)
        return made

    return warning
