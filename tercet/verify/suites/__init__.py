"""Test suites: finding the project's own runners, reading their reports, and judging a change by them."""
