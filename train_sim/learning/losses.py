"""The parts of a loss that every learner has."""

from torch import Tensor
from torch.nn import functional

from appliance.hse3s.schedule import Level


def judging_losses(level: Level, answers: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """Of the value, and of the measures. Those are no decisions, so they are always fitted to the truth."""
    losses = {"value": surprise(answers[:, 0], labels[:, 0])}
    if level.measures:
        columns = slice(1, 1 + len(level.measures))
        losses["measures"] = 2 * distance(answers[:, columns], labels[:, columns])
    return losses


def surprise(log_odds: Tensor, chances: Tensor) -> Tensor:
    """A mean over the chances that are not NaN."""
    known = ~chances.isnan()
    errors = functional.binary_cross_entropy_with_logits(log_odds, chances.nan_to_num(), reduction="none")
    return (errors * known).sum() / known.sum().clamp(min=1)


def distance(answers: Tensor, labels: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    """A mean over the labels that are not NaN."""
    known = ~labels.isnan()
    errors = functional.smooth_l1_loss(answers, labels.nan_to_num(), reduction="none", beta=0.1)
    return (errors * known * weights).sum() / known.sum().clamp(min=1)


def action_columns(level: Level) -> slice:
    return slice(1 + len(level.measures), None)
