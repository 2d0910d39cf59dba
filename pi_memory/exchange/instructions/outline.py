"""The name by which benchmarks/judgement.py imports it."""

from pi_memory.text.instructions.outline import outline as outline
