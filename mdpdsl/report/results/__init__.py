"""The result of each task: its data, joined to its JSON, CSV, text and plot."""
