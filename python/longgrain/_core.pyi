import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Plan: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64], _Floats]
_Summary: TypeAlias = tuple[str, int, float, str, str, int]
_Solved: TypeAlias = tuple[
    float, float, float, _Floats, _Floats, _Plan, _Summary, float, EntropicPlan | None
]
_Term: TypeAlias = tuple[str, float, NDArray[np.int64] | None, _Floats | None]
_Objective: TypeAlias = tuple[list[_Term], float | None, tuple[float, float] | None]
_Points: TypeAlias = tuple[_Floats, _Floats, str]
_Costs: TypeAlias = NDArray[np.floating[Any]] | _Points
_SparseArrays: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any], int]
_Samples: TypeAlias = _SparseArrays | NDArray[np.floating[Any]]
_Numbers: TypeAlias = NDArray[np.int32]
_Singles: TypeAlias = NDArray[np.float32]
_FactorArrays: TypeAlias = tuple[int, float, float, float, _Singles, _Singles, _Singles, _Singles]
_EngineOptions: TypeAlias = tuple[str, int, float | None, float]
_Report: TypeAlias = tuple[
    _Summary,
    float,
    float | None,
    tuple[int, float, float],
    tuple[float, int],
    list[tuple[int, float, float]],
]

__version__: str
FEWEST_BLAS_DIMENSIONS: int

class Controls: ...
class EntropicPlan: ...

_ConcordResult: TypeAlias = tuple[
    tuple[NDArray[np.int32], NDArray[np.int32]],
    tuple[_Floats, _Floats, _Floats],
    tuple[_Floats, _Floats, NDArray[np.int64]],
    float,
    float,
    float,
    _Summary,
]
_ConcordChoice: TypeAlias = tuple[_ConcordResult, list[tuple[float, float, float]]]

class ConcordForm(enum.Enum):
    auto = 0
    cov = 1
    obs = 2

class ConcordSetting:
    def __init__(
        self,
        matrix: NDArray[np.floating[Any]] | _SparseArrays,
        is_covariance: bool,
        samples: int | None,
        l2: float,
        weights: _Floats | None,
        standardize: bool,
        isolate_constant: bool,
        form: ConcordForm,
        names: Sequence[str],
        controls: Controls,
        communicator: Communicator | None,
        sharded: bool,
    ) -> None: ...
    def solve(self, l1: float, warm_start: _SparseArrays | None) -> _ConcordResult: ...
    def path(self, penalties: Sequence[float]) -> list[_ConcordResult]: ...
    def ladder(self, count: int, last_ratio: float) -> list[_ConcordResult]: ...
    def by_bic(self, gamma: float, penalties: Sequence[float]) -> _ConcordChoice: ...
    def by_splits(
        self,
        splits: Sequence[tuple[NDArray[np.int64], NDArray[np.int64]]],
        penalties: Sequence[float],
    ) -> _ConcordChoice: ...
    def by_edges(self, edges: int) -> _ConcordChoice: ...
    def score(
        self, omega: _SparseArrays, means: _Floats, scales: _Floats, isolated: NDArray[np.int64]
    ) -> float: ...

class Diverged(ArithmeticError): ...
class RepeatedEntry(ValueError): ...

def sgd_fit(
    x: _Samples,
    y: _Floats,
    weights: _Floats | None,
    objective: tuple[Any, ...],
    solver: str,
    warm_start: tuple[_Floats, _Floats] | None,
    engine: _EngineOptions,
    controls: Controls,
) -> tuple[_Floats, _Floats, float, float, bool, _Report]: ...
def sgd_fit_batch(
    x: _Samples,
    y: _Floats,
    weights: _Floats | None,
    objective: tuple[Any, ...],
    model: tuple[_Floats, _Floats],
    feature_sums: _Floats,
    weight_seen: float,
    engine: _EngineOptions,
    controls: Controls,
) -> tuple[_Floats, _Floats, _Floats, float, _Report]: ...

class ArrayView:
    def __init__(self, array: object) -> None: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def dtype(self) -> str: ...
    def unstacked(self) -> list[ArrayView]: ...

class Communicator:
    def __init__(self, transport: object, timeout: float) -> None: ...
    def broadcast(self, bytes: NDArray[np.uint8], root: int) -> None: ...
    def all_gather(self, own: bytes) -> list[bytes]: ...

class _SpmmPlan:
    def __init__(
        self,
        communicator: Communicator,
        a: _Samples,
        algorithm: str,
        replication: int | None,
        sharded: bool,
        threads: int | None,
        columns: int,
        products: float,
        memory_limit: float | None,
        machine: Sequence[float] | None,
        in_blocks: bool,
    ) -> None: ...
    def run(
        self, b: NDArray[Any], c: NDArray[Any], columns: int | None
    ) -> tuple[tuple[float, int, int, int, int], ...]: ...
    def setup(self) -> tuple[tuple[float, int, int, int, int], ...]: ...
    def blocks(self, columns: int, /) -> tuple[tuple[int, ...], tuple[int, ...]]: ...
    def choice(self) -> tuple[str, int, int]: ...

class SpmmPlan32(_SpmmPlan): ...
class SpmmPlan64(_SpmmPlan): ...

def spmm_multiply32(
    a: _Samples, b: NDArray[Any], c: NDArray[Any], controls: Controls, /
) -> int: ...
def spmm_multiply64(
    a: _Samples, b: NDArray[Any], c: NDArray[Any], controls: Controls, /
) -> int: ...
def spmm_measure(communicator: Communicator, threads: int | None) -> list[float]: ...
def spmm_machine_from(profile: Profile) -> list[float]: ...
def spmm_predict(
    shape: tuple[int, int, int],
    nonzeros: int | None,
    value_bytes: int,
    layout: int,
    products: float,
    ranks: int,
    machine: Sequence[float],
) -> list[tuple[str, int, float, float, float, float, float]]: ...
def spmm_leaves_a_choice(algorithm: str, replication: int | None, ranks: int) -> bool: ...

class Link:
    def __init__(self, latency: float = 0.0, bandwidth: float = ...) -> None: ...
    @property
    def latency(self) -> float: ...
    @property
    def bandwidth(self) -> float: ...

class Place:
    def __init__(self, node: int, rack: int = 0) -> None: ...
    @property
    def node(self) -> int: ...
    @property
    def rack(self) -> int: ...

class Network:
    def __init__(
        self,
        places: Sequence[Place],
        within_node: Link = ...,
        between_nodes: Link = ...,
        uplink: Link = ...,
    ) -> None: ...
    @property
    def places(self) -> list[Place]: ...
    @property
    def within_node(self) -> Link: ...
    @property
    def between_nodes(self) -> Link: ...
    @property
    def uplink(self) -> Link: ...

class Gpu:
    name: str
    count: int
    multiprocessors: int
    memory_bytes: float
    memory_bandwidth: float

class Host:
    cores: int
    instruction_set: str
    memory_bandwidth: float
    memory_bytes: float
    cache_bytes: list[float]
    flop_rate: float
    crowding: float
    gpu: Gpu | None

class Profile:
    def __init__(self, host: Host, network: Network) -> None: ...
    @property
    def host(self) -> Host: ...
    @property
    def network(self) -> Network: ...

def probe(communicator: Communicator) -> Profile: ...
def probe_host(
    rank: int, cores: int, ranks_on_node: int, all_gather: Callable[[bytes], bytes]
) -> Host: ...

BANDWIDTH_FACTORS: tuple[float, ...]

def plan_training(
    profile: Profile,
    *,
    model_bytes: float,
    compute_seconds: float,
    update_seconds: float,
    backward_share: float,
    tensors: int,
    delay: float,
    delay_probability: float | None,
    compute_samples: Sequence[float],
    bfloat16: bool,
    bucket_bytes: float,
    replicate: bool,
    sum_only: bool,
    servers: int | None,
    backups: int | None,
    node_price: float | None,
    server_price: float | None,
    slack: float,
) -> tuple[list[tuple[Any, ...]], int, int, float, int | None, list[str]]: ...
def plan_multiply(
    profile: Profile,
    shape: tuple[int, int, int],
    nonzeros: int | None,
    value_bytes: int,
    layout: int,
    products: int,
    memory_limit: float | None,
    node_price: float | None,
) -> tuple[list[tuple[Any, ...]], int | None, float]: ...

MAX_PROBE_BYTES: int

# Every rank calls this with every rank's host name. In timer(pairs, bytes, repeats), after a
# barrier, the ranks of each pair swap `bytes`, `repeats` times over, all pairs at once. It returns,
# alike on all ranks, the seconds of one swap for each pair, on its slower side.
def infer_network(
    hosts: Sequence[str], timer: Callable[[list[tuple[int, int]], int, int], Sequence[float]]
) -> Network: ...

class CudaDevice:
    def __init__(self, index: int, stream: int) -> None: ...
    @property
    def index(self) -> int: ...
    @property
    def stream(self) -> int: ...

def make_controls(
    threads: int | None,
    tol: float | None,
    max_iter: int | None,
    time_limit: float | None,
    progress: Callable[[str, int, float, float | None], object] | None,
    handles_signals: bool,
) -> Controls: ...
def graph_cut(
    graph: _SparseArrays,
    terminals: list[NDArray[np.int64]],
    epochs: int,
    engine: _EngineOptions,
    controls: Controls,
) -> tuple[NDArray[np.int32], NDArray[np.int32], float, float, _Report]: ...
def read_svmlight(
    files: list[Any], features: int | None, zero_based: bool | None, controls: Controls
) -> list[tuple[tuple[Any, Any, Any, int], _Floats, NDArray[np.int64], bool, int, int]]: ...
def read_matrix_market(
    file: object, controls: Controls
) -> tuple[tuple[Any, Any, Any, int] | None, tuple[_Floats, int, int] | None]: ...
def require_memory(size: float, what: str, way_out: str, sharers: int = 1) -> None: ...
def available_cores() -> int: ...
def lend_blas(sgemm: object, dgemm: object, wide_integers: bool) -> None: ...
def instruction_set() -> str: ...
def parse_device(name: str) -> CudaDevice | None: ...
def require_device(device: CudaDevice) -> None: ...
def lend_device_backend(address: int) -> None: ...
def ot_solve(
    cost: NDArray[np.floating[Any]],
    a: _Floats | None,
    b: _Floats | None,
    objective: _Objective,
    weight_precision: float,
    method: str,
    warm_start: tuple[_Floats, _Floats, float, _Plan | None] | None,
    controls: Controls,
) -> _Solved: ...
def ot_solve_sharded(
    ranks: Communicator,
    rows: NDArray[np.floating[Any]],
    a: _Floats | None,
    b: _Floats | None,
    objective: _Objective,
    weight_precision: float,
    method: str,
    warm_start: tuple[_Floats, _Floats, float, _Plan | None] | None,
    controls: Controls,
) -> _Solved: ...
def ot_solve_points(
    x: _Floats,
    y: _Floats,
    metric: str,
    a: _Floats | None,
    b: _Floats | None,
    objective: _Objective,
    weight_precision: float,
    method: str,
    warm_start: tuple[_Floats, _Floats, float, _Plan | None] | None,
    controls: Controls,
) -> _Solved: ...
def ot_solve_labelled(
    x: _Floats,
    y: _Floats,
    metric: str,
    labels: tuple[NDArray[np.int64], NDArray[np.int64], int],
    a: _Floats | None,
    b: _Floats | None,
    objective: _Objective,
    weight_precision: float,
    method: str,
    warm_start: tuple[_Floats, _Floats, float, _Plan | None] | None,
    controls: Controls,
) -> _Solved: ...
def ot_solve_grid(
    a_shape: Sequence[int],
    b_shape: Sequence[int],
    metric: str,
    a: _Floats,
    b: _Floats,
    objective: _Objective,
    weight_precision: float,
    method: str,
    warm_start: tuple[_Floats, _Floats, float, _Plan | None] | None,
    controls: Controls,
) -> _Solved: ...
def ot_solve_sparse(
    entries: _Plan,
    shape: tuple[int, int],
    a: _Floats | None,
    b: _Floats | None,
    objective: _Objective,
    weight_precision: float,
    method: str,
    warm_start: tuple[_Floats, _Floats, float, _Plan | None] | None,
    controls: Controls,
) -> _Solved: ...
def ot_solve_batch(
    problems: Sequence[
        tuple[NDArray[np.floating[Any]], _Floats | None, _Floats | None, float, list[_Term]]
    ],
    objective: _Objective,
    method: str,
    controls: Controls,
) -> list[_Solved]: ...
def ot_cuda_solve(
    device: CudaDevice,
    operands: Sequence[ArrayView],
    metric: str | None,
    a: _Floats | None,
    b: _Floats | None,
    objective: _Objective,
    weight_precision: float,
    method: str,
    warm_start: tuple[_Floats, _Floats, float, _Plan | None] | None,
    controls: Controls,
) -> _Solved: ...
def ot_cuda_solve_batch(
    device: CudaDevice,
    problems: Sequence[
        tuple[Sequence[ArrayView], _Floats | None, _Floats | None, float, list[_Term]]
    ],
    metric: str | None,
    objective: _Objective,
    method: str,
    controls: Controls,
) -> list[_Solved]: ...
def ot_barycentric_map(plan: _Plan, columns: int, targets: _Floats) -> _Floats: ...
def ot_entropic_dense(plan: EntropicPlan, cost: _Costs, controls: Controls) -> _Floats: ...
def ot_entropic_map(
    plan: EntropicPlan, cost: _Costs, targets: _Floats, controls: Controls
) -> _Floats: ...
def ot_entropic_rows(
    plan: EntropicPlan, points: _Costs, rows: tuple[int, int], controls: Controls
) -> _Floats: ...
def ot_entropic_group_lasso(
    cost: _Floats,
    a: _Floats,
    b: _Floats,
    labels: NDArray[np.int64],
    eps: float,
    weight: float,
    controls: Controls,
) -> tuple[_Floats, list[float], float, bool]: ...
def ot_entropic_gradients(
    plan: EntropicPlan, cost: _Costs, controls: Controls
) -> tuple[_Floats, _Floats]: ...
def ot_entropic_plan_gradients(
    plan: EntropicPlan,
    points: _Costs,
    cost: float,
    rows: tuple[_Floats, _Floats, float, _Floats],
    columns: tuple[_Floats, _Floats, float, _Floats],
    controls: Controls,
) -> tuple[tuple[_Floats, _Floats], _Floats, _Floats, bool]: ...
def ot_soft_minima(
    cost: _Costs, potentials: _Floats, weights: _Floats, eps: float, controls: Controls
) -> _Floats: ...

class Exchange:
    @property
    def sends_to(self) -> list[int]: ...
    @property
    def receives_from(self) -> list[int]: ...
    @property
    def weights(self) -> list[float]: ...
    @property
    def own_weight(self) -> float: ...
    @property
    def group(self) -> list[int]: ...
    @property
    def reduces(self) -> bool: ...

class Topology:
    def __init__(self, name: str, nodes: Sequence[int]) -> None: ...
    @staticmethod
    def from_matrices(matrices: Sequence[_Floats], nodes: Sequence[int]) -> Topology: ...
    @property
    def name(self) -> str: ...
    @property
    def workers(self) -> int: ...
    @property
    def period(self) -> int: ...
    def exchange(self, step: int, rank: int) -> Exchange: ...
    def groups(self, step: int) -> list[list[int]]: ...
    def matrix(self, step: int) -> _Floats: ...
    def mixing_rate(self) -> float: ...

# A tensor is (elements, element bytes, kind), a bucket (kind, size, pieces), and a piece
# (tensor, begin, size, offset).
def make_buckets(
    tensors: Sequence[tuple[int, int, int]], limit_bytes: int
) -> list[tuple[int, int, list[tuple[int, int, int, int]]]]: ...

class SgdRule:
    def __init__(
        self,
        lr: float,
        momentum: float,
        dampening: float,
        weight_decay: float,
        nesterov: bool,
        maximize: bool,
    ) -> None: ...

class AdamRule:
    def __init__(
        self,
        lr: float,
        beta1: float,
        beta2: float,
        eps: float,
        weight_decay: float,
        decoupled: bool,
        maximize: bool,
        window: int,
    ) -> None: ...

# The threads of one step, for one caller at a time.
class Stepper:
    def __init__(self, threads: int) -> None: ...

# See train/fused.hpp. Memory is given by address, with 0 for none, and the caller keeps it alive.
# A slice is (size, offset, parameter, gradient, first, second, window_mean, step), a peer
# (address, is bfloat16, weight, scale), and `sent` and `outgoing` are (address, is bfloat16).
def fused_step(
    stepper: Stepper,
    slices: Sequence[tuple[int, int, int, int, int, int, int, int]],
    rule: SgdRule | AdamRule | None,
    *,
    float64: bool,
    peers: Sequence[tuple[int, bool, float, float]] = (),
    sent: tuple[int, bool] = (0, False),
    outgoing: tuple[int, bool] = (0, False),
    gradient_scale: float = 1.0,
) -> float: ...

# See io/ratings.hpp. Returns the fields of RatingsData, and how many repeats were merged.
def parse_ratings(
    text: str, format: tuple[Any, ...], repeats: str, controls: Controls, /
) -> tuple[list[str], list[str], _Numbers, _Numbers, _Floats, _Floats, int]: ...

# See sgd/factorization.hpp. `settings` are the rank, the two penalties, the validation fraction and
# the patience. Returns the model, the rated items, the number held out and the training RMSE.
def factorize(
    users: int,
    items: int,
    user: _Numbers,
    item: _Numbers,
    value: _Floats,
    settings: tuple[int, float, float, float | None, int],
    engine: _EngineOptions,
    controls: Controls,
    /,
) -> tuple[_FactorArrays, NDArray[np.int64], _Numbers, int, float, _Report]: ...
def factor_predict(
    model: _FactorArrays, users: _Numbers, items: _Numbers, controls: Controls, /
) -> _Floats: ...
def factor_recommend(
    model: _FactorArrays,
    rated_start: NDArray[np.int64],
    rated_item: _Numbers,
    users: _Numbers,
    count: int,
    controls: Controls,
    /,
) -> tuple[int, _Numbers, _Floats]: ...

# With the nodes taken rack by rack, as `StepModel.choose` assumes.
def topology_on(name: str, network: Network) -> Topology: ...

# See train/model.hpp. `compute_samples` has no lists, one for all ranks, or one for each.
class StepModel:
    def __init__(
        self,
        network: Network,
        *,
        model_bytes: float,
        compute_seconds: float,
        update_seconds: float = 0.0,
        buckets: int = 1,
        backward_share: float = ...,
        rounded: bool = False,
        all_reduce_buckets: int | None = None,
        compute_samples: Sequence[Sequence[float]] = (),
    ) -> None: ...
    # A prediction is (seconds a step, seconds of that spent waiting, bytes that a rank sends).
    def gossip(self, topology: Topology) -> tuple[float, float, float]: ...
    def all_reduce(self) -> tuple[float, float, float]: ...
    # The name, the reason in words, and the seconds a step of each candidate.
    def choose(self, slack: float = 0.05) -> tuple[str, str, dict[str, float]]: ...

# The seconds of a step of the hub, and of one by all-reduce. Places past the workers' are servers'.
def predict_hub(
    network: Network,
    *,
    workers: int,
    model_bytes: float,
    sum_only: bool,
    replicate: bool,
    rounded: bool,
) -> tuple[float, float]: ...

# See hub/*.hpp. Arrays are C-contiguous, of the client's dtype.
_HubArray: TypeAlias = NDArray[np.floating[Any]]
_HubBytes: TypeAlias = bytes | memoryview
_HubRules: TypeAlias = Sequence[SgdRule | AdamRule]
_HubTensor: TypeAlias = tuple[_HubArray, _HubArray, _HubArray, _HubArray, int]
_HubState: TypeAlias = tuple[int, list[_HubTensor], bytes]
_HubReport: TypeAlias = tuple[int, list[int], bool, int, list[bool]]
_HubStatus: TypeAlias = tuple[int, int, list[tuple[bool, int, str, int, float, float]], int, int]

class HubStore:
    def __init__(self, store: object, host: str) -> None: ...
    @staticmethod
    def in_folder(folder: bytes) -> HubStore: ...
    @staticmethod
    def in_memory() -> HubStore: ...

class HubMember:
    def __init__(
        self,
        store: HubStore,
        job: str,
        secret: bytes,
        interfaces: Sequence[str],
        host: str,
        rack: int | None,
        threads: int | None,
        pin: bool | None,
        start_timeout: float,
        log: Callable[[str, bytes], None],
    ) -> None: ...
    # From any thread: makes the call that waits, and all later ones, raise.
    def cancel(self) -> None: ...

class HubJob:
    def __init__(
        self,
        workers: int,
        servers: int,
        timeout: float,
        patience: float,
        chunk_bytes: int,
        bfloat16: bool,
        fixed_order: bool,
        replicate: bool,
        backup_workers: int,
        probe: bool,
    ) -> None: ...

class HubClient32:
    def __init__(
        self,
        tensors: Sequence[tuple[int, _HubArray | None, int]],
        rank: int,
        member: HubMember,
        job: HubJob,
        snapshot: Callable[[], _HubBytes] | None,
    ) -> None: ...
    def joined_late(self) -> bool: ...
    def take_snapshot(self) -> bytes: ...
    def begin_step(self, rules: _HubRules) -> None: ...
    def begin_reduce(self, mean: bool) -> None: ...
    def push(self, gradients: Sequence[tuple[int, _HubArray]]) -> None: ...
    def discard(self) -> None: ...
    def step(self, rules: _HubRules) -> _HubReport: ...
    def reduce(self, out: Sequence[_HubArray | None], mean: bool) -> _HubReport: ...
    def gather(self, data: _HubBytes) -> dict[int, bytes]: ...
    def state(self) -> _HubState: ...
    def restore(self, state: tuple[int, list[_HubTensor], _HubBytes] | None) -> bytes: ...
    def save(self, path: bytes, attachment: _HubBytes) -> None: ...
    def load(self, path: bytes) -> bytes: ...
    def status(self) -> _HubStatus: ...
    def close(self) -> None: ...

class HubClient64(HubClient32): ...

class HubServer:
    def __init__(self, member: HubMember) -> None: ...
    def wait(self, seconds: float) -> bool: ...
    def status(self) -> _HubStatus: ...
    def close(self) -> None: ...

def read_hub_checkpoint(path: bytes) -> _HubState: ...
