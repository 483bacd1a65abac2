"""Graphs, as upper triangles, and references for their cuts."""

import itertools
from collections import deque
from fractions import Fraction

import numpy as np
from scipy import sparse


def from_pairs(u, v, weights, nodes):
    low, high = np.minimum(u, v), np.maximum(u, v)
    return sparse.triu(sparse.coo_array((weights, (low, high)), (nodes, nodes)), 1).tocsr()


def grid(side, draw):
    at = np.arange(side * side).reshape(side, side)
    u, v = np.r_[at[:-1].flat, at[:, :-1].flat], np.r_[at[1:].flat, at[:, 1:].flat]
    return from_pairs(u, v, draw(len(u)), side * side)


def path(nodes, draw):
    return from_pairs(np.arange(nodes - 1), np.arange(1, nodes), draw(nodes - 1), nodes)


def random_graph(nodes, edges, draw, rng):
    return from_pairs(*rng.integers(nodes, size=(2, edges)), draw(edges), nodes)


def weight_draws(rng):
    return {
        "ones": np.ones,
        "integers": lambda size: rng.integers(1, 20, size).astype(float),
        "reals": rng.random,
        "wide": lambda size: 10 ** rng.uniform(-12, 12, size),
        "extreme": lambda size: 10 ** rng.uniform(-300, 300, size),
        "subnormal": lambda size: 5e-324 * rng.integers(1, 99, size),
    }


def cut_weight(graph, labels):
    edges = graph.tocoo()
    return (edges.data * (labels[..., edges.row] != labels[..., edges.col])).sum(axis=-1)


def brute_force(graph, terminals):
    """The optimum, if the terminals are the first nodes."""
    free = itertools.product(range(terminals), repeat=graph.shape[0] - terminals)
    return cut_weight(graph, np.array([(*range(terminals), *rest) for rest in free])).min()


def exact_max_flow(graph, sources, sinks):
    """Edmonds and Karp's method, in rational numbers."""
    room = [{} for _ in range(graph.shape[0])]
    for (u, v), weight in graph.todok().items():
        room[u][v] = room[v][u] = Fraction(weight)
    total = Fraction(0)
    while True:
        parent, queue = dict.fromkeys(sources), deque(sources)
        while queue and queue[0] not in sinks:
            node = queue.popleft()
            reached = [head for head, left in room[node].items() if left and head not in parent]
            parent.update(dict.fromkeys(reached, node))
            queue.extend(reached)
        if not queue:
            return float(total)
        node, arcs = queue[0], []
        while parent[node] is not None:
            arcs.append((parent[node], node))
            node = parent[node]
        total += (sent := min(room[u][v] for u, v in arcs))
        for u, v in arcs:
            room[u][v] -= sent
            room[v][u] += sent
