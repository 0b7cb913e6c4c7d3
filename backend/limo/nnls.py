"""Batched non-negative least squares, by block principal pivoting (Kim and Park, 2011)."""

import torch
from torch import Tensor

_PATIENCE, _MOST_ROUNDS = 3, 500


def nnls(gram: Tensor, target: Tensor, free: Tensor | None = None) -> Tensor:
    """Minimise x' gram x / 2 - target' x over x >= 0, for [B, K, K] positive definite `gram`.

    `free` is a first guess at which variables are positive.
    """
    count, size = target.shape
    solution = torch.zeros_like(target)
    free = target > 0 if free is None else free.clone()
    fewest = torch.full((count,), size + 1, device=target.device)
    patience = torch.full_like(fewest, _PATIENCE)
    tolerance = 100 * torch.finfo(target.dtype).eps * target.abs().amax(1, keepdim=True)
    identity = torch.eye(size, dtype=gram.dtype, device=gram.device)
    rank = torch.arange(1, size + 1, device=gram.device)
    open_ = torch.arange(count, device=gram.device)
    for _ in range(_MOST_ROUNDS):
        matrix, right, mask = gram[open_], target[open_], free[open_]
        factor = torch.linalg.cholesky(
            torch.where(mask[:, None] & mask[..., None], matrix, identity)
        )
        x = torch.cholesky_solve((right * mask)[..., None], factor)
        slope = (matrix @ x)[..., 0] - right
        solution[open_] = x[..., 0]
        wrong = torch.where(mask, x[..., 0] < 0, slope < -tolerance[open_])
        errors = wrong.sum(1)
        if not errors.any():
            break
        # Swapping every wrong variable at once can cycle; swapping only the last one cannot.
        patience[open_] = torch.where(errors < fewest[open_], _PATIENCE, patience[open_] - 1)
        fewest[open_] = torch.minimum(fewest[open_], errors)
        last = rank == (wrong * rank).amax(1, keepdim=True)
        free[open_] = mask ^ (wrong & (last | (patience[open_, None] >= 0)))
        open_ = open_[errors > 0]
    return solution.clamp_min(0)
