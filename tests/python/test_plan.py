"""lg.plan, against closed forms worked out here."""

import math
from dataclasses import replace
from pathlib import Path

import pytest

import longgrain as lg
from longgrain.machine import Host, Link, describe

FIXTURE = Path(__file__).parent / "fixtures" / "profile_v1.json"
SIZE, RATE = 1e8, 1e9  # So a model crosses a link in 0.1 s.
PRODUCT = {"shape": (2**16, 2**16), "nonzeros": 2**21, "columns": 1024}
HOST = Host(flop_rate=5e10, memory_bandwidth=1e10)

needs_hub = pytest.mark.skipif(not hasattr(lg._core, "HubMember"), reason="built without the hub")


def cluster(nodes=4, rate=RATE, latency=0, **more):
    return describe(nodes=nodes, between_nodes=Link(latency=latency, bandwidth=rate), **more)


def train(profile, compute=0.3, **options):
    plan = lg.plan.training(profile, model_bytes=SIZE, compute_seconds=compute, **options)
    return plan, {choice.name: choice for choice in plan.choices}


def test_steps_are_those_of_the_closed_forms():
    plan, by_name = train(cluster(), update_seconds=0.01, bucket_bytes=SIZE / 4)
    # A ring sends 1.5 models, and the last bucket of four comes after the backward pass.
    ring = by_name["all-reduce"]
    assert ring.step_seconds == pytest.approx(0.31 + 0.15 / 4)
    assert ring.communication_seconds == pytest.approx(0.15 / 4)
    assert (ring.bottleneck, ring.straggler_seconds) == ("between_nodes", 0)
    assert ring.batches_per_second == pytest.approx(4 / ring.step_seconds)
    assert ring.hiding_bandwidth == pytest.approx(1.5 * SIZE / 4 / (0.05 * 0.31))
    assert ring.seconds_by_bandwidth[0] == pytest.approx(0.11 + 0.2 / 4 + 8 * 0.15)
    pairs = by_name["gossip, exponential"]
    assert (pairs.step_seconds, pairs.bottleneck) == (pytest.approx(0.31), "compute")
    assert pairs.hiding_bandwidth == pytest.approx(SIZE / (1.05 * 0.31))
    assert plan.bandwidth == RATE


@pytest.mark.parametrize("rate", [1e6, 1e9, 1e13])
def test_the_hiding_bandwidth_just_hides(rate):
    def racks(bandwidth):
        uplink = Link(bandwidth=bandwidth / 2)
        return cluster(6, bandwidth, 1e-5, ranks_per_node=2, nodes_per_rack=3, uplink=uplink)

    for name, choice in train(racks(rate), servers=2)[1].items():
        there = train(racks(choice.hiding_bandwidth), servers=2)[1][name]
        steady = there.seconds_by_bandwidth[lg.plan.TrainingPlan.bandwidth_factors.index(1)]
        assert steady == pytest.approx(1.05 * 0.3, rel=1e-5), name


@pytest.mark.parametrize(
    ("profile", "bottleneck"),
    [
        (cluster(rate=1e13), "compute"),
        (cluster(rate=1e8), "between_nodes"),
        (cluster(latency=0.05), "latency"),
        (cluster(nodes_per_rack=2, uplink=Link(bandwidth=1e8)), "uplink"),
        (cluster(ranks_per_node=2, within_node=Link(bandwidth=1e8)), "within_node"),
        (describe(ranks_per_node=4, within_node=Link(bandwidth=1e8)), "within_node"),
    ],
)
def test_the_bottleneck_is_what_was_made_slow(profile, bottleneck):
    plan, _ = train(profile)
    assert plan.choices[0].bottleneck == bottleneck
    if bottleneck == "latency":
        assert plan.choices[0].hiding_bandwidth is None


def test_the_recommendation_is_the_simplest_that_is_nearly_the_best():
    fast, _ = train(cluster(rate=1e12))
    assert fast.recommended is fast.recommended_exact is fast.choices[0]
    assert fast.settings == {"bucket_cap_mb": 25}
    slow, _ = train(cluster(rate=SIZE / 0.3))
    assert slow.settings == {"topology": "exponential"}
    assert slow.recommended_exact.method != "gossip"


@needs_hub
def test_backup_workers_follow_the_order_statistics():
    def awaited(backups):
        return 0.3 + 0.3 * sum(1 / k for k in range(backups + 1, 17))

    plan, by_name = train(cluster(16, 1e14), delay=0.3, servers=0)
    assert by_name["hub"].step_seconds == pytest.approx(awaited(0), rel=0.02)
    assert by_name["hub"].bottleneck == "stragglers"
    best = plan.recommended_exact
    assert best.method == "hub"
    assert best.step_seconds == pytest.approx(awaited(best.backups), rel=0.02)
    most = max((16 - backups) / awaited(backups) for backups in range(16))
    assert best.batches_per_second == pytest.approx(most, rel=0.02)
    assert by_name[f"all-reduce, {best.backups} backups"].caveat
    assert "hub, 1 backup" in train(cluster(16), delay=0.3, backups=1)[1]


@needs_hub
def test_a_hub_that_only_sums_is_not_advised_to_have_backups():
    plan, by_name = train(cluster(16, 1e14), delay=0.3, servers=0, backups=3, sum_only=True)
    assert by_name["hub, 3 backups"].batches_per_second > by_name["hub"].batches_per_second
    assert plan.recommended_exact.backups == 0


@needs_hub
def test_the_settings_send_bfloat16_if_the_plan_does():
    gossip, _ = train(cluster(rate=SIZE / 0.6), bfloat16=True)
    assert gossip.settings == {"topology": "exponential", "wire_dtype": "bfloat16"}
    hub, _ = train(cluster(16, 1e14), delay=3, servers=0, bfloat16=True)
    assert (hub.recommended.method, hub.settings["wire"]) == ("hub", "bfloat16")
    ddp, _ = train(cluster(rate=1e12), bfloat16=True)
    assert "DDP sends bfloat16 only with its bf16_compress_hook" in ddp.notes


def test_fixed_delays_and_samples_are_the_same_stragglers():
    fixed = train(cluster(rate=1e14), delay=0.2, delay_probability=0.25)[0]
    drawn = train(cluster(rate=1e14), compute_samples=[0.5, 0.3, 0.3, 0.3])[0]
    assert fixed.choices[0].step_seconds == pytest.approx(0.3 + 0.2 * (1 - 0.75**4), rel=0.02)
    assert drawn.choices[0].step_seconds == pytest.approx(fixed.choices[0].step_seconds)


@needs_hub
def test_servers_are_sized_to_hide_the_exchange_and_are_paid_for():
    # k servers each take in 8 / k models, which must fit in the backward pass and the slack.
    profile, options = cluster(8), {"replicate": False, "tensors": 1000}
    plan, by_name = train(profile, **options)
    assert plan.hiding_servers == math.ceil(8 * 0.1 / (0.2 + 0.05 * 0.3)) == 4
    assert by_name["hub, 4 servers"].bottleneck == "compute"
    assert train(profile, 0.1, **options)[0].hiding_servers is None  # A worker's link is too slow.

    def exact(server_price):
        prices = {"node_price": 2, "server_price": server_price}
        return train(profile, 0.15, **prices, **options)[0].recommended_exact

    cheap = exact(0.01)
    assert cheap.batches_per_dollar == pytest.approx(
        3600 * 8 / cheap.step_seconds / (16 + 0.01 * cheap.servers)
    )
    assert cheap.servers >= 7
    assert exact(50).servers == 0


@needs_hub
def test_slow_memory_limits_the_hub_alone():
    _, by_name = train(cluster(rate=1e12, host=Host(memory_bandwidth=1e8)))
    assert (by_name["hub"].bottleneck, by_name["hub"].hiding_bandwidth) == ("memory", None)
    assert by_name["all-reduce"].bottleneck == "compute"


def test_65536_ranks_leave_out_the_hub_and_the_ring():
    profile = cluster(8192, ranks_per_node=8, latency=1e-5, host=HOST)
    plan, by_name = train(profile, 0.05)
    assert [choice.method for choice in plan.choices] == ["all-reduce", *["gossip"] * 4]
    delayed = train(profile, 0.05, delay=0.01)[1]
    assert delayed["all-reduce"].straggler_seconds > 5 * 0.01  # The worst of 65,536 draws.
    assert any("the hub is left out" in note for note in plan.notes)
    assert by_name["all-reduce"].bottleneck == "latency"
    assert by_name["gossip, ring"].caveat
    assert plan.recommended.name == "gossip, aer"
    assert lg.plan.multiply(profile, **PRODUCT).ranks == 65_536


def test_a_product_is_the_models_and_the_limit_on_memory_decides():
    profile = cluster(64, 1e8, host=HOST)
    plan = lg.plan.multiply(profile, **PRODUCT, node_price=0.5)
    model = lg.spmm.predict(*PRODUCT.values(), ranks=64, machine=profile)
    assert [one.seconds for one in plan.choices] == [one.seconds for one in model]
    best = plan.recommended
    assert plan.settings == {"algorithm": model[0].algorithm, "replication": model[0].replication}
    assert best.products_per_dollar == pytest.approx(3600 / best.seconds / 32)
    ring = next(one for one in plan.choices if one.algorithm == "ring")
    assert ring.bottleneck == "between_nodes"
    assert ring.bytes / 1e8 <= ring.communication_seconds < 1.1 * ring.bytes / 1e8

    tight = lg.plan.multiply(profile, **PRODUCT, memory_limit=best.memory / 2)
    assert tight.recommended.memory <= best.memory / 2
    assert not tight.choices[0].fits
    small = replace(profile, host=replace(HOST, memory_bytes=2**20))
    assert lg.plan.multiply(small, **PRODUCT).recommended is None
    fast = cluster(64, 1e15, host=Host(flop_rate=1e9))
    assert lg.plan.multiply(fast, **PRODUCT).recommended.bottleneck == "compute"


def test_the_profile_may_come_from_the_variable_and_the_host_from_this_machine(monkeypatch):
    monkeypatch.setenv("LONGGRAIN_PROFILE", str(FIXTURE))
    assert train(None) == train(lg.machine.load(FIXTURE))
    assert lg.plan.multiply(**PRODUCT).notes == ()
    assert "as fast as this machine" in lg.plan.multiply(cluster(), **PRODUCT).notes[0]
    monkeypatch.delenv("LONGGRAIN_PROFILE")
    with pytest.raises(ValueError, match="a plan needs a cluster"):
        train(None)


@pytest.mark.parametrize(
    ("profile", "options", "message"),
    [
        (cluster(1), {}, "has 1 rank, but a plan for training needs from 2"),
        (describe(nodes=2), {}, "a link, between_nodes, that has no figures"),
        (cluster(nodes_per_rack=2), {}, "a link, uplink, that has no figures"),
        (7, {}, "profile is 7"),
        (cluster(), {"compute": 0}, "compute_seconds is 0"),
        (cluster(), {"compute": math.nan}, "compute_seconds is nan"),
        (cluster(), {"backward_share": 2}, "backward_share is 2"),
        (cluster(), {"backups": 4}, "backups is 4, but must be from 0 to 3"),
        (cluster(), {"delay_probability": 0.1}, "needs a delay too"),
        (cluster(), {"delay": 1, "delay_probability": 2}, "probability is 2"),
        (cluster(), {"compute_samples": []}, "compute_samples must hold"),
        (cluster(), {"server_price": 1}, "server_price needs a node_price"),
        pytest.param(cluster(), {"servers": 300}, "takes at most 252", marks=needs_hub),
    ],
)
def test_bad_input_is_named(profile, options, message):
    with pytest.raises(ValueError, match=message):
        train(profile, **options)
