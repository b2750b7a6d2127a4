"""Finding passages: the index of the documents, its ranking and embedders, retrievers and the web."""
