"""For each workflow, which kind of call a phase and an agent make, and the scripted model's default replies."""
