"""Whether an answer's sources bear it out. `claims.check` is the way in; nothing here knows of graphs or models."""
