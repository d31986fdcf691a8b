"""Graph dialects: ops with several users, and the loop that rewrites them."""
