"""The `runner` that push hooks and preflight checks get."""
