"""Every distribution, by the name under which `syntax.builtins` declares its signature."""

from mdpdsl.compiler.distributions.counts import COUNTS
from mdpdsl.compiler.distributions.finite import FINITE
from mdpdsl.compiler.distributions.rounded import ROUNDED

LAWS = {**FINITE, **COUNTS, **ROUNDED}
