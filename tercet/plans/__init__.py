"""Plans: their steps, how they are read and checked, and the order in which they can run."""
