"""DAgger: the policy searches, the expert labels every gaze that it visits, and the replay gathers them.

It begins as behaviour cloning, and the expert hands over the steering little by little.
"""

from numpy.random import Generator

from train_sim.environment.episode import Episode
from train_sim.learning.imitation import Imitator
from train_sim.learning.learner import Visit

_HANDOVER = 0.15  # of the time


class Dagger(Imitator):
    def play(self, episode: Episode, progress: float, rng: Generator) -> Visit:
        return self.supervised_search(episode, expert_share=max(0.0, 1 - progress / _HANDOVER), rng=rng)
