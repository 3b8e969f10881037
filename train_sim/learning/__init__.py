"""Networks, and how they learn. The only part of the simulator that needs torch."""
