"""What a client's folder may hold: one base class for each role."""
