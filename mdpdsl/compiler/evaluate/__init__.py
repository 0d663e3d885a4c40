"""Running the graph over a batch of states and actions, and reporting what fails."""
