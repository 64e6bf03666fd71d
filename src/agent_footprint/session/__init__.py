"""Model calls placed in their conversations, with the context that each one had."""
