"""`footprint record`: runs the user's own client through the proxy, and changes none of its files."""
