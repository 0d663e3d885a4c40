"""What can be drawn from: its parameters, its support and its chances."""
