"""Image instructions, for the passes that rewrite them."""
