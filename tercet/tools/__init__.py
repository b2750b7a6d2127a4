"""The tools that ask and chat share: LangChain tools, functions, retrievers, MCP servers and a calculator."""
