"""Behaviour cloning: the expert demonstrates, and the policy learns to do the same at the same gazes.

It never sees the gazes that its own mistakes lead to.
"""

from numpy.random import Generator

from train_sim.environment.episode import Episode
from train_sim.learning.imitation import Imitator
from train_sim.learning.learner import Visit


class BehaviourCloning(Imitator):
    def play(self, episode: Episode, progress: float, rng: Generator) -> Visit:
        return self.supervised_search(episode, expert_share=1.0, rng=rng)
