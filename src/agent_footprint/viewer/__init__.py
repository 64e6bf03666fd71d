"""`footprint view`: a server on loopback that answers the page's questions while the inputs grow."""
