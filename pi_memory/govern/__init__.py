"""Match, verify, propose, apply, undo and forget: the only writer of L1 and L2."""
