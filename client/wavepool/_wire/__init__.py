"""The way to a server: its connection, transfers, and the embedded one. Nothing here knows an object of the API."""
