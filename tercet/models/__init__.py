"""The model layer. A workflow's `Caller` reaches every provider through `Endpoint.send`."""
