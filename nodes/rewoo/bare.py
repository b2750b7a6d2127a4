from tercet.retrieval.bare import bare, brief_prompt

__all__ = ["bare", "brief_prompt"]
