"""The mitmproxy addon. It imports only the standard library and mitmproxy, so it runs under any mitmdump."""
