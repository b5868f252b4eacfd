"""The AMP memory-cell protocol, over HTTP and as MCP tools."""
