"""Estimating the tokens that a provider renders for a request."""
