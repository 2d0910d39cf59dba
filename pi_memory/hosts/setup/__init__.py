"""Connects a host to pi-memory, and disconnects it, touching nothing but pi-memory's entries."""
