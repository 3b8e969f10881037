"""Second opinions on a held object, where the networks are known to be too sure of themselves."""
