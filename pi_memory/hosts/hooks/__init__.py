"""The hooks of Claude Code, Codex, Copilot CLI and Cursor."""
