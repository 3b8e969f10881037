import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from appliance.hse3s.actions import Choice
from appliance.hse3s.bundle import shipped_bundle
from appliance.hse3s.schedule import SIZE_UNIT
from appliance.hse3s.trials import SIZES
from appliance.inference.onnx_cpu import OnnxCpu

NAME = "train_sim.environment.gym:gazepick/SenseMoveEffect-v0"


def play(environment, seed, act):
    """Each step's level and reward."""
    (observation, info), steps, ended = environment.reset(seed=seed), [], False
    while not ended:
        level = info["level"]
        observation, reward, ended, _, info = environment.step(act(observation, info))
        assert observation in environment.observation_space
        steps.append((level, reward))
    return steps


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [{"task": "blocks"}, {"task": "mugs", "preset": "paper"}, {"task": "bottles", "preset": "paper-place"}],
)
def test_gymnasiums_checker_passes(options):
    check_env(gymnasium.make(NAME, **options).unwrapped)


def test_the_papers_episode_has_six_steps_and_its_first_is_held_to_the_cloud():
    environment = gymnasium.make(NAME, task="blocks", preset="paper")
    assert 0 < environment.reset(seed=0)[1]["action_mask"].sum() < 100
    steps = play(environment, 0, lambda *_: environment.action_space.sample())
    assert [level for level, _ in steps] == ["coarse", "fine", "yaw", "pitch", "roll", "offset"]


def test_the_shipped_networks_earn_both_rewards_and_chance_does_not():
    environment, backend = gymnasium.make(NAME, task="blocks"), OnnxCpu(shipped_bundle("blocks"))
    environment.action_space.seed(0)

    def act(observation, info):
        level, action = environment.unwrapped.levels[observation["level"]], environment.action_space.sample()
        answer = backend.run(level.name, observation["maps"][None], observation["state"][None])[0]
        _, sizes, motion = np.split(answer, [1, 1 + len(level.measures)])
        action["sizes"][[SIZES.index(name) for name in level.measures]] = sizes * SIZE_UNIT / 0.3
        return action | (
            {"choice": motion.argmax()} if isinstance(level.action, Choice) else {"nudge": motion / 8}
        )

    def earners(seed):
        return [level for level, reward in play(environment, seed, act) if reward > 0.5]

    chance = [play(environment, seed, lambda *_: environment.action_space.sample()) for seed in range(3)]
    assert ["align", "outcome"] in map(earners, range(40))  # one trial alone seldom finds a support
    assert sum(reward for steps in chance for _, reward in steps) < 0.5
