"""`pick run --baseline`: what ending the race early does to false alarms, and how many rounds it saves."""

from tests.pick.record.stopping import THRESHOLD, alarms

TRIALS = 1000
# No constant was fitted on this seed.
HELD_OUT_SEED = 1907


def stopping() -> None:
    print(f"Regressions found in {TRIALS:,} trials at a threshold of {THRESHOLD:.0%}")
    print(f"{'change':>8}{'noise':>8}{'rivals':>8}{'100 rounds':>12}{'ending early':>14}{'its rounds':>12}")
    for change, noise, rivals in ((0, 0.02, 1), (0, 0.2, 4), (THRESHOLD, 0.02, 1), (0.15, 0.02, 1), (0.15, 0.1, 1)):
        fixed, _ = alarms(change, noise, TRIALS, HELD_OUT_SEED, rivals, rounds=100)
        early, rounds = alarms(change, noise, TRIALS, HELD_OUT_SEED, rivals)
        print(f"{change:8.0%}{noise:8.0%}{rivals:8}{fixed:12.1%}{early:14.1%}{rounds:12.0f}", flush=True)


BENCHMARKS = (stopping,)
