"""The `import` commands."""
