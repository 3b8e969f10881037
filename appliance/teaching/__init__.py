"""What an operator shows the cell while it waits for help."""
