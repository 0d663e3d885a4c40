"""More digits, where rounding has kept a solve in doubles from its goal."""
