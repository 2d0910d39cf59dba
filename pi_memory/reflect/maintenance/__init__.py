"""Finds the records that need attention, and proposes one patch for them."""
