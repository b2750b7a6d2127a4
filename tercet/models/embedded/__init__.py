"""The embedded model: transformers in this process, serving many callers in each pass through the weights."""
