"""Text to a syntax tree, with a message for each statement that does not parse."""
