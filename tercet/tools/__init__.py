"""Tools that the workflows share: search over documents and the web, a calculator, and LangChain tools."""
