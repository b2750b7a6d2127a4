"""A project's files, the edits that change them, and how a model is shown them."""
