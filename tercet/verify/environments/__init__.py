"""Finding or making the environment that a project runs in, from its own declarations."""
