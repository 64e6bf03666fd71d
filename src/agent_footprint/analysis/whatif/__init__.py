"""The replay: the same work under a change, priced again. `result.whatif` is the way in."""
