"""A fixed policy's values, or its gain and bias, as steps of an algorithm."""
