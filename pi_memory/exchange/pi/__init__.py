"""The data folder of pi-persistent-intelligence."""
