"""The name by which benchmarks/judgement.py imports it."""

from pi_memory.text.instructions.front_matter import front_matter as front_matter
