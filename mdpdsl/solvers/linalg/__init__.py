"""The linear systems of Markov chains. Nothing here knows of actions."""
