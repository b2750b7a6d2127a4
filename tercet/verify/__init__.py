"""Checking a project in the sandbox, and the verdict that follows."""
