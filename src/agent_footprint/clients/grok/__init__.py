"""Grok's command-line agent."""
