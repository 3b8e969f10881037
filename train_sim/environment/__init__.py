"""The sense-move-effect MDP, as the learners and Gymnasium meet it. It needs no torch."""
