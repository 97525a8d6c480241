"""What the built-in common hooks let an integration add."""
