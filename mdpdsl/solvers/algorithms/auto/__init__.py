"""What `auto` runs."""
