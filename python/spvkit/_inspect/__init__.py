"""Ways to look at a module: its description, its graphs, and what a pass did to it."""
