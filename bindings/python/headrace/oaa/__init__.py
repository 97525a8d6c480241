"""oaa-runner's Python API. While headrace runs an integration, `import oaa` gives this package."""
