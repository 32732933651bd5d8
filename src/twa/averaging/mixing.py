"""Weighted means of state dicts (Eq. 2)."""

import cmath
import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from twa.averaging.calling import plain_torch
from twa.averaging.derived import rederive
from twa.averaging.weights import Weights, identity, is_same, rekey, versioned


@plain_torch()
def average(
    state_dicts: Sequence[Mapping[str, Any]],
    coefficients: Sequence[float] | Tensor | None = None,
) -> Weights:
    """Mix state dicts with coefficients that sum to 1; equal ones by default.

    Floating-point parameters and buffers are mixed in float32 or wider and keep their type.
    Anything else is copied from the state dict with the largest coefficient, the last of equals.
    Negative coefficients extrapolate; running variances then use the positive ones alone, so
    they stay valid. Spectral norms are estimated anew. The inputs are left untouched.
    """
    if isinstance(state_dicts, Mapping) or len(state_dicts) == 0:
        raise ValueError("Averaging needs a list of at least one state dict.")
    shares = _checked(coefficients, len(state_dicts))
    positive = [max(share, 0.0) for share in shares]
    variance_shares = [share / sum(positive) for share in positive]
    anchor = max(range(len(shares)), key=lambda k: (shares[k], k))

    aligned = []
    for k, state_dict in enumerate(state_dicts):
        try:
            aligned.append(rekey(state_dict, like=state_dicts[0]))
        except ValueError as error:
            raise ValueError(f"State dict {k} differs from state dict 0. {error}") from None

    tied: dict[object, Tensor] = {}
    mixed: Weights = {}
    for key in aligned[0]:
        values = [state_dict[key] for state_dict in aligned]
        if _is_quantised(values[anchor]) and not all(is_same(v, values[anchor]) for v in values):
            raise ValueError(
                f"'{key}' is quantised and differs between the state dicts. "
                "Average the model before converting it."
            )
        if not isinstance(values[anchor], Tensor):
            mixed[key] = copy.deepcopy(values[anchor])
            continue
        tie = tuple(identity(value) for value in values)
        if tie not in tied:
            is_variance = key.endswith("running_var") and min(shares) < 0
            tied[tie] = _mix(key, values, variance_shares if is_variance else shares, anchor)
        mixed[key] = tied[tie]
    rederive(mixed, aligned[anchor])
    return versioned(mixed, like=state_dicts[0])


def _is_quantised(value: Any) -> bool:
    parts = value if isinstance(value, tuple) else (value,)
    return any(isinstance(part, Tensor) and part.is_quantized for part in parts)


def _checked(coefficients: Sequence[float] | Tensor | None, count: int) -> list[float]:
    if coefficients is None:
        return [1 / count] * count
    given = torch.as_tensor(coefficients, dtype=torch.float64)
    if given.shape != (count,):
        raise ValueError(
            f"{count} state dicts need {count} coefficients, but their shape is "
            f"{tuple(given.shape)}."
        )
    shares = given.tolist()
    if not all(math.isfinite(share) for share in shares):
        raise ValueError(f"The coefficients must be finite, but they are {shares}.")
    rounding = 0.0
    if isinstance(coefficients, Tensor) and coefficients.is_floating_point():
        rounding = torch.finfo(coefficients.dtype).eps
    if abs(sum(shares) - 1) > max(1e-5, rounding):
        raise ValueError(f"The coefficients must sum to 1, but they sum to {sum(shares):.6g}.")
    return shares


@torch.no_grad()
def _mix(key: str, values: list[Tensor], shares: list[float], anchor: int) -> Tensor:
    base = values[anchor]
    is_float = base.is_floating_point() or base.is_complex()
    if key.endswith("_extra_state") and not is_float:
        return base.clone()  # Often bytes, whose number varies.
    for k, value in enumerate(values):
        if value.shape != values[0].shape:
            raise ValueError(
                f"'{key}' has shape {tuple(value.shape)} in state dict {k}, "
                f"but {tuple(values[0].shape)} in state dict 0."
            )
    if not is_float:
        return base.clone()
    values = [value.to(base.device) for value in values]
    if len(values) > 1 and all(is_same(value, base) for value in values):
        return base.clone()  # A constant, which may be an attention mask full of -inf.
    for k, value in enumerate(values):
        if not (
            cmath.isfinite(value.sum().item()) or value.isfinite().all()
        ):  # The sum is far quicker.
            raise ValueError(f"'{key}' has non-finite values in state dict {k}.")

    # Adding differences to the anchor makes a one-hot mix exact.
    origin = base.to(torch.promote_types(base.dtype, torch.float32))
    total = origin.clone()
    for k, (value, share) in enumerate(zip(values, shares, strict=True)):
        if k != anchor and share != 0:
            total.add_(value.to(origin.dtype) - origin, alpha=share)
    return total.to(base.dtype)
