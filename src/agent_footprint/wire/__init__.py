"""Bytes and JSON as they cross the wire, before any dialect reads them."""
