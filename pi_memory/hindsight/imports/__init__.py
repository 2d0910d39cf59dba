"""Imports into a bank: sessions, seed files and chat logs."""
