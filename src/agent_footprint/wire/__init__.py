"""What is on the wire, in one vocabulary. The addon uses this package, so it imports only what mitmproxy brings."""
