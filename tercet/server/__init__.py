"""What `langgraph dev` and Aegra load from langgraph.json, besides the graphs."""
