"""How `collect --occupancy` spends its requests in a crowded account."""

import pytest


def crowded(service, named):
    """Nextflow has left 5,000 jobs active. Of the 50 that are busy, one is the oldest of all."""
    service.page_size = 1000
    service.add_job("busy-0")
    for number in range(5000):
        service.add_job(f"left-{number}")
    service.wait(hours=5)
    for number in range(1, 50):
        service.add_job(f"busy-{number}")
    busy = {f"busy-{number}": 1 + number % 4 for number in range(not named, 50)}
    service.run("render", busy, named)
    return busy


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False])
def test_5000_finished_jobs_stay_within_the_budget_and_cost_no_accuracy(service, sampler, named):
    busy = crowded(service, named)
    polling = sampler()
    polling.poll(minutes=0)
    for _ in range(3):
        polling.poll()
        assert len(polling.paths) < len(busy) + 15
        assert polling.warnings == []
    assert polling.sum("busy_slot_seconds") == {job: n * 360 for job, n in busy.items()}


def test_jobs_beyond_the_budget_go_unsampled_and_take_turns(service, sampler):
    service.page_size, jobs = 1000, [f"job-{number}" for number in range(40)]
    for job in jobs:
        service.add_job(job)
    service.run("render", dict.fromkeys(jobs, 1), named=False)
    polling, seen = sampler(request_budget=20, kinds=frozenset({"job"})), set()
    polling.poll()
    for _ in range(8):
        seen.update(polling.poll())
        assert len(polling.paths) == 20
    assert seen == {(job, 1) for job in jobs}
    assert "jobs went unsampled; raise --request-budget" in polling.warnings[0]
    metric = "batchmeter_collector_unsampled", {"account": service.address, "kind": "job"}
    assert polling.rig.collector.metrics.registry.get_sample_value(*metric) == 40 - len(
        polling.samples
    )


@pytest.mark.slow
def test_a_new_job_is_asked_though_a_lagging_count_seems_to_leave_it_no_slots(service, sampler):
    crowded(service, named=False)
    service.wait(hours=1)
    service.run("render", {"busy-1": 8})
    (polling := sampler()).poll()
    service.add_job("new")
    service.run("render", {"busy-1": 1, "new": 4}, named=False)
    service.busy_slots["busy-1"] = 8
    assert ("new", 4) in polling.poll()
