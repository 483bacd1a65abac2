"""Problems in each array form, and a comparison of `longgrain.pot`'s answers with POT's."""

import numpy as np
import torch

FORMS = {
    "float64": np.array,
    "float32": lambda values: np.array(values, np.float32),
    "list": lambda values: values.tolist(),
    "torch64": lambda values: torch.tensor(values.copy()),
    "torch32": lambda values: torch.tensor(values.copy(), dtype=torch.float32),
}
RESULT_FIELDS = ("value", "value_linear", "value_quad", "plan", "marginals", "status", "log")


def problem(seed, rows=None, columns=None):
    """Generic weights, so that the plan is unique and so are the potentials, but for a shift."""
    rng = np.random.default_rng(seed)
    rows, columns = rows or rng.integers(3, 12), columns or rng.integers(3, 12)
    a, b = (rng.dirichlet(np.full(count, 5.0)) for count in (rows, columns))
    return a, b, rng.random((rows, columns))


def assert_alike(got, expected, atol=1e-9):
    """The same containers, types, dtypes and shapes, and the same numbers to `atol` or float32."""
    if type(expected).__name__ == "OTResult":
        exact = ("potentials",) if expected.status else ()
        got, expected = (
            {name: getattr(result, name) for name in RESULT_FIELDS + exact}
            for result in (got, expected)
        )
    assert type(got) is type(expected)
    if isinstance(expected, dict):
        assert got.keys() == expected.keys()
        for key in expected:
            assert_alike(got[key], expected[key], atol)
    elif isinstance(expected, list | tuple):
        for own, other in zip(got, expected, strict=True):
            assert_alike(own, other, atol)
    elif expected is None or isinstance(expected, str | int):
        assert got == expected
    else:
        got, expected = (
            np.asarray(side.detach() if torch.is_tensor(side) else side) for side in (got, expected)
        )
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        rough = got.dtype == np.float32 or got.ndim == 0  # A Python float may come from float32.
        np.testing.assert_allclose(got, expected, rtol=2e-6 * rough, atol=max(atol, 2e-6 * rough))


def gradients(loss, ot, arrays, dtype=torch.float64):
    """The value of `loss(ot, *tensors)`, and its gradient in each tensor, or None."""
    tensors = [torch.tensor(array, dtype=dtype, requires_grad=True) for array in arrays]
    value = loss(ot, *tensors)
    value.backward()
    return value, *(tensor.grad for tensor in tensors)
