"""What `doctor` finds of the hosts: whether each is connected, and whether its entries work."""
