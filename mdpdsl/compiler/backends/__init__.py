"""What the compiler hands out: all transitions as arrays, or those that are asked for."""
