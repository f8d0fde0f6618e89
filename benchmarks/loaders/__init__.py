"""graphdsl beside the loaders that a user might pick instead."""
