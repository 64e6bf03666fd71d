"""Real programs run for a measurement: the proxy, clients, servers and the scripted endpoint."""
