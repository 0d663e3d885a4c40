"""Where a policy's chain spends its time: `measures`, from the linear systems of `passage`."""
