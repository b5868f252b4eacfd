"""The SDK. `routes` says what to ask, `exchange` how to ask it; `client` and `async_client` only carry bytes."""
