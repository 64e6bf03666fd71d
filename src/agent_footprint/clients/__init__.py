"""One folder for each agent client. `base` says what a folder may hold, and the modules here list the clients."""
