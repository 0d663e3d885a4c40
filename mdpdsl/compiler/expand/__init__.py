"""From states to their choices and outcomes, a block at a time."""
