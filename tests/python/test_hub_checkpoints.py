import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hub_members import alone, no_launcher, on_ranks  # noqa: F401
from longgrain import hub

RULE = hub.AdamW(0.1)
SLOPE = np.linspace(-1, 2, 120).reshape(10, 12)


@pytest.fixture
def saved(tmp_path):
    """The file after one step, and the weights after two."""
    weights = np.ones((10, 12), np.float32)
    with alone([weights]) as client:
        client.step(RULE, [SLOPE])
        client.save(tmp_path / "rün 7.hub", attachment=b"\0\xffnote")
        client.step(RULE, [SLOPE**2])
    return tmp_path / "rün 7.hub", weights


def test_another_number_of_workers_resumes_from_a_file_that_one_can_read(saved):
    path, expected = saved

    def work(rank, join):
        weights = np.zeros((10, 12), np.float32, order="F")
        with join([weights]) as client:
            assert client.load(path if rank == 1 else "missing.hub") == b"\0\xffnote"
            assert_allclose(weights, 0.999 - 0.1 * np.sign(SLOPE), atol=1e-6)
            assert client.step(RULE, [SLOPE**2]).steps == 2
        assert_array_equal(weights, expected)

    on_ranks(2, work)


def test_a_file_is_read_with_no_job_and_restored(saved):
    path, expected = saved
    state = hub.read_checkpoint(path)
    (tensor,) = state.tensors
    assert (state.steps, state.attachment, tensor.updates) == (1, b"\0\xffnote", 1)
    assert (tensor.first.dtype, tensor.window_mean) == (np.float32, None)
    assert_allclose(tensor.first, 0.1 * SLOPE.ravel(), rtol=1e-6)

    weights = np.zeros((10, 12), np.float32)
    with alone([weights]) as client:
        assert client.restore(state) == b"\0\xffnote"
        assert_allclose(client.state().tensors[0].second, 0.001 * SLOPE**2, rtol=1e-4)
        client.step(RULE, [SLOPE**2])
    assert_array_equal(weights, expected)


def test_damaged_and_foreign_files_are_refused_by_name(saved):
    path, _ = saved
    whole = path.read_bytes()
    flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for contents in (b"", whole[:-1], flipped, whole + b"\n", b"a,b\n1,2\n"):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match=r"rün 7\.hub"):
            hub.read_checkpoint(path)
    for other in (path.parent, path.parent / "missing", path.parent / "\udcff"):
        with pytest.raises(ValueError, match=path.parent.name):
            hub.read_checkpoint(other)


def test_a_failed_save_or_load_leaves_the_job_as_it_was(saved, tmp_path):
    weights = np.zeros(5, np.float32)
    with alone([weights]) as client:
        with pytest.raises(ValueError, match="120"):
            client.load(saved[0])
        with pytest.raises(FileNotFoundError, match=r"cannot write the checkpoint .*missing"):
            client.save(tmp_path / "missing" / "run.hub")
        client.push(0, np.ones(5))
        with pytest.raises(ValueError, match="save must come between steps"):
            client.save(tmp_path / "run.hub")
        assert client.step(hub.SGD(1)).steps == 1
    assert set(weights) == {-1}
