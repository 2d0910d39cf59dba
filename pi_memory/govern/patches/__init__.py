"""Proposes, applies, undoes and audits patches."""
