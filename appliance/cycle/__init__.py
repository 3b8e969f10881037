"""One pick and place from request to answer, and the state of the cell around it."""
