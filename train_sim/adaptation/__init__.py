"""From a cell's records and its bundle to a better bundle."""
