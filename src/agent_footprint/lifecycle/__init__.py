"""Resume, history and cancel over the Agent Client Protocol, with what each did to the model's context."""
