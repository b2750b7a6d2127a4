"""The ask workflow: plan once, gather evidence in parallel, answer with citations."""
