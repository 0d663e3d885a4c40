"""Arrays in the layouts of the MDP toolbox and QuantEcon, in memory and in .npz files."""
