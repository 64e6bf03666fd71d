"""The mitmproxy addon. It needs only the standard library and mitmproxy, so it runs under another mitmdump too."""
