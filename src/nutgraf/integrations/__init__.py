"""Adapters for other tools: the modules `langchain`, `llama_index` and `mcp`. Each needs its own extra."""
