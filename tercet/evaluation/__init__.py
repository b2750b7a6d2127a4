"""Measuring a workflow beside plain calls to the same model."""
