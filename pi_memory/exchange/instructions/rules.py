"""The name by which benchmarks/judgement.py imports it."""

from pi_memory.text.instructions.rules import rules as rules
