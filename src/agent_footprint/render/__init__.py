"""Tables and reports for terminals, files and browsers."""
