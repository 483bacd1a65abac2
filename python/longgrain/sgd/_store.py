"""Fitted estimators as files that carry a version and can run no code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from longgrain._atomic_file import atomic_file
from longgrain._core import __version__
from longgrain._versions import require_known_version
from longgrain.sgd._archive import DAMAGE, Archive, starts_as_archive, write_archive
from longgrain.sgd._stored_values import decode, encode, public_class

_FORMAT, _VERSION = "longgrain model", 1


class Storable:
    """Gives `save` to a scikit-learn estimator that `longgrain.sgd` exports."""

    # The attributes that are saved, where they are set. Their names are part of the format.
    _stored: ClassVar[tuple[str, ...]]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the fitted model, whole or not at all, for `longgrain.sgd.load`.

        A `progress` callback, or a generator given as `random_state`, is left out.
        """
        check_is_fitted(self)
        kind: Any = next(c for c in type(self).__mro__ if c.__module__.startswith("longgrain.sgd"))
        parameters = {name: getattr(self, name) for name in kind().get_params()}
        lasting = {name: value for name, value in parameters.items() if not _is_live(value)}
        fitted = {name: getattr(self, name) for name in self._stored if hasattr(self, name)}
        arrays: list[NDArray[Any]] = []
        document = {
            "format": _FORMAT,
            "version": _VERSION,
            "written_by": f"longgrain {__version__}",
            "kind": kind.__name__,
            "parameters": _encode_each(lasting, arrays),
            "fitted": _encode_each(fitted, arrays),
        }
        with atomic_file(Path(path)) as file:
            write_archive(file, document, arrays)

    def _check_loaded(self) -> None:
        """Raises ValueError unless the attributes, which came from a file, make a usable model."""
        raise NotImplementedError


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote. A damaged or newer file raises ValueError."""
    with Path(path).open("rb") as file:
        if not starts_as_archive(file):
            raise ValueError(f"{path}: this is not a longgrain model")
        with _reporting_damage(path):
            archive = Archive(file)
            document = archive.document()
            if document["format"] != _FORMAT or not document["version"] >= 1:
                raise ValueError("it names no known format")
        require_known_version(path, document["version"], _VERSION)
        with _reporting_damage(path):
            return _restore(document, archive)


def require_array(array: object, name: str, kinds: str, shape: tuple[int | None, ...]) -> None:
    """`kinds` are dtype kinds, None is any length, and floats must be finite."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds:
        raise ValueError(f"{name} is not an array of the right type")
    lengths = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (None, found) for wanted, found in lengths):
        raise ValueError(f"{name} has the wrong shape, {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")


@contextmanager
def _reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        cause = f" ({error})" if type(error) is ValueError else ""
        raise ValueError(f"{path}: the model is damaged or cut short{cause}") from None


def _is_live(value: object) -> bool:
    return callable(value) or isinstance(value, np.random.RandomState | np.random.Generator)


def _encode_each(values: dict[str, Any], arrays: list[NDArray[Any]]) -> dict[str, Any]:
    encoded = {}
    for name, value in values.items():
        try:
            encoded[name] = encode(value, arrays)
        except ValueError as error:
            raise ValueError(f"{name} cannot be saved: {error}") from None
    return encoded


def _restore(document: Any, archive: Archive) -> Storable:
    kind = public_class(document["kind"])
    if not issubclass(kind, Storable):
        raise ValueError("it holds no estimator")
    parameters = document["parameters"].items()
    model: Storable = kind(**{name: decode(value, archive.take) for name, value in parameters})
    for name, value in document["fitted"].items():
        if name in model._stored:  # A later release may add some that this one can do without.
            setattr(model, name, decode(value, archive.take))
    model._check_loaded()
    return model
