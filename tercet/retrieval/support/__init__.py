"""Whether an answer's sources bear it out. Nothing here knows of graphs or models."""
