"""A fitted model: its posterior, its predictions, and what is derived from them."""
