"""Reads the conversations that pi, Claude Code, Codex and chat logs leave on disk."""
