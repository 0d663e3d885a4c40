"""Model text with its overrides: plain data, from which all else can be made again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.compiler.expand.rules import ActionRules
from mdpdsl.compiler.lower.elaborate import ElaboratedModel
from mdpdsl.compiler.sizes import BlockSizes
from mdpdsl.core.limits import Limits, within_stack
from mdpdsl.syntax import read_program
lazy from mdpdsl.compiler.unroll.declarations import unrolled


class ModelText(NamedTuple):
    text: str
    params: Mapping[str, Any]
    discount: float | None
    limits: Limits
    sizes: BlockSizes

    def revised(self, params: Mapping[str, Any], discount: float | None) -> ModelText:
        discount = self.discount if discount is None else discount
        return self._replace(params={**self.params, **params}, discount=discount)

    def lower(self) -> ActionRules:
        program = read_program(self.text, self.params, self.discount, self.limits)
        with np.errstate(all="ignore"), within_stack():
            if program.needs_unrolling:
                program = unrolled(program, self.limits)
            return ActionRules(ElaboratedModel(program, self.limits, self.sizes))
