"""The journal and the budget around a model call. A node meets two names: `@journaled` and its `Caller`."""
