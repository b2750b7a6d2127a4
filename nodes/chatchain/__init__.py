"""The build workflow: a company of roles turns a task into a reviewed, tested program."""
