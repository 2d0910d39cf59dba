"""What the store keeps for Hindsight."""
