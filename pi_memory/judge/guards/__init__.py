"""Suggests a guard for a rule, from its wording alone."""
