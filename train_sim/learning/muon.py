"""Muon for a CPU without bfloat16 instructions, on which torch's own takes twenty times as long."""

import torch
from torch import Tensor


class FullPrecisionMuon(torch.optim.Muon):
    """The same state and the same step, with Nesterov momentum and AdamW's scale, but in float32."""

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in (each for each in group["params"] if each.grad is not None):
            mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            mean.lerp_(matrix.grad, 1 - group["momentum"])
            ahead = matrix.grad.lerp(mean, group["momentum"])
            update = _orthogonalised(ahead, group["ns_coefficients"], group["ns_steps"], group["eps"])
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(update, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor, coefficients: tuple[float, ...], steps: int, least_norm: float) -> Tensor:
    """Roughly, by the Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T, coefficients, steps, least_norm).T
    (a, b, c), matrix = coefficients, matrix / matrix.norm().clamp(min=least_norm)
    for _ in range(steps):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
