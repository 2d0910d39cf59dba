"""The hooks of Claude Code, Codex and Cursor."""
