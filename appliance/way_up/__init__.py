"""Second opinions on which end of a held object is its top, from details that are too fine for a gaze."""
