"""Where model calls come from."""
