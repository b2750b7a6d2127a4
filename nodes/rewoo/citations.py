from tercet.retrieval.support.citations import cited

__all__ = ["cited"]
