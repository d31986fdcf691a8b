"""Ways of storing a relation."""
