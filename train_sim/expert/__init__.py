"""The expert: it knows the true shapes, and labels whatever the policy looks at."""
