"""What a simulated writer's threads have in common with real ones."""

from tailproof.faults.simulated.threads import Scheduler


def ids_seen_by_a_new_thread():
    scheduler, seen = Scheduler(), []
    get_ident = scheduler.modules(lambda: 0.0)["threading"].get_ident
    scheduler.spawn(lambda: seen.extend([get_ident(), get_ident()]))
    scheduler.run_one(0)
    scheduler.halt()
    return seen


def test_a_thread_never_gets_the_id_of_a_killed_one():
    """What a module knows of a killed thread stays in it, since all simulated processes share the modules."""
    ids = [ids_seen_by_a_new_thread() for _ in range(100)]
    assert all(first == second for first, second in ids)
    assert len({first for first, _ in ids}) == 100
