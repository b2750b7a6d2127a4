"""Teams as data, and the rules of a chat that need no state: who may speak, when to stop, and running code."""
