retriever: Search the documents for passages on a query.
handoff: Hand the conversation over to {name}. {description}
