"""Reading documents, and finding the passages that bear on a question."""
