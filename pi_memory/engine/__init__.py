"""What every operation works with: the store, the policy, the model, the clock and the place."""

from pi_memory.engine.engine import Engine

__all__ = ["Engine"]
