import pytest

from appliance.devices.button import Button, Gesture

UP, DOWN, UNREADABLE, UNPOLLED = False, True, None, "unpolled"
PRESS, HOLD = Gesture.PRESS, Gesture.HOLD
BOUNCE = [(DOWN, 0.01), (UP, 0.01)] * 4


def play(button, stretches):
    now, gestures = 0.0, []
    for reading, seconds in stretches:
        for _ in range(round(seconds / 0.01)):
            now += 0.01
            if reading != UNPOLLED and (gesture := button.read(reading, now)):
                gestures.append(gesture)
    return gestures


STORIES = {
    "noise": ([(UP, 1), *BOUNCE, (UP, 1)], []),
    "a bouncing press": ([(UP, 1), *BOUNCE, (DOWN, 0.2), *BOUNCE, (UP, 1)], [PRESS]),
    "nearly a hold": ([(UP, 1), (DOWN, 1.9), (UP, 1)], [PRESS]),
    "a hold": ([(UP, 1), (DOWN, 1), (UP, 0.01), (DOWN, 1.1), *BOUNCE, (UP, 1)], [PRESS, HOLD]),
    "not let go": ([(UP, 1), (DOWN, 5)], [PRESS]),
    "stuck, then free": ([(UP, 1), (DOWN, 11), (UP, 1)], [PRESS]),
    "down at the start": ([(DOWN, 3), (UP, 1)], []),
    "a cut wire": ([(UP, 30)], []),
    "the link fails": ([(UP, 1), (DOWN, 3), (UNREADABLE, 0.1), (UP, 1)], [PRESS]),
    "the link comes back": ([(UP, 1), (UNREADABLE, 1), (DOWN, 3), (UP, 1)], []),
    "nobody was looking": ([(UP, 1), (DOWN, 0.2), (UNPOLLED, 3), (UP, 1)], [PRESS]),
}


@pytest.mark.parametrize(("stretches", "gestures"), STORIES.values(), ids=STORIES)
def test_only_a_hold_that_was_seen_whole_counts(stretches, gestures):
    assert play(Button(), stretches) == gestures


def test_a_button_that_stays_down_is_stuck():
    button = Button()
    play(button, [(DOWN, 11)])
    assert button.stuck
