"""Builds the extension and runs it in throwaway clusters. See docs/development.md."""
