"""Run each as `python -m benchmarks.NAME` from the repository root. docs/benchmarks.md has the figures."""
