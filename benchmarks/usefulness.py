"""The product's scoring code in simulated worlds, where each lesson's true effect is known.

    python -m benchmarks.usefulness [--worlds 100]

A world has 2,000 sessions of one kind of task, run by ten people, and 12 lessons: three help, six do nothing, two harm
and one turns harmful halfway. Six are due in a session, by its hidden difficulty, and three fit. One session in five is
rated, one rating in ten wrongly. Relevance is noise, so only measuring can tell the lessons apart.
"""

import argparse
import math
import statistics
from dataclasses import dataclass, field

import numpy as np

from wellworn.advice.selection import WITHHELD, select
from wellworn.advice.triggers import Situation
from wellworn_app.lessons.usefulness import policy
from wellworn_app.lessons.usefulness.effects import Effect, Rated, estimate
from wellworn_app.lessons.usefulness.staleness import is_stale

SESSIONS, PEOPLE, ELIGIBLE, MOST_SERVED = 2000, 10, 6, 3
# In log-odds. With this spread of difficulty they come to about +11 and -16 points.
HELP, HARM, DIFFICULTY = 0.75, -1.05, 2.0
HELPFUL, TURNING = range(3), 11
RATED, MISRATED = 0.2, 0.1
FAILS_WHEN_SOUND, FAILS_WHEN_STALE = 0.02, 0.3
WINDOW = 100


@dataclass
class World:
    gain: float = 0.0
    oracle_gain: float = 0.0
    served: list[list[int]] = field(default_factory=list)
    eligible: list[list[int]] = field(default_factory=list)
    effects: dict[int, Effect] = field(default_factory=dict)
    truth: dict[int, list[float]] = field(default_factory=dict)
    paused: set[int] = field(default_factory=set)

    def serving_rate(self, lessons, start):
        span = slice(start, start + WINDOW)
        served, eligible = (
            sum(x in lessons for row in rows[span] for x in row) for rows in (self.served, self.eligible)
        )
        return served / max(1, eligible)

    def withdrawn_after(self, lessons, since=0):
        """Sessions until a stretch begins in which they are served at under a tenth of their chances, or inf."""
        starts = range(since, SESSIONS - WINDOW + 1, 10)
        return next((start - since for start in starts if self.serving_rate(lessons, start) < 0.1), math.inf)


def chance(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def card(lesson, effect, chances):
    served = {"id": lesson, "kind": "written", "text": str(lesson), "line": "-", "on": {}}
    measured = {"trial": policy.trial(effect, 0)} if chances >= policy.FREE_CHANCES else {}
    return served | measured | {"strength": policy.strength(2, effect)}


def simulate(seed, *, checks=False, measured=True, no_effects=False, shuffled=False, sessions=SESSIONS):
    rng = np.random.default_rng(seed)
    true = np.zeros(12) if no_effects else np.array([HELP] * 3 + [0] * 6 + [HARM] * 2 + [HELP])
    leaning, typical = rng.normal(0, 0.5, 12), rng.uniform(0.55, 0.75, 12)
    world, rated, chances, tries = World(), [], [0] * 12, [[] for _ in range(12)]
    for n in range(sessions):
        stale = not no_effects and n >= sessions // 2
        true[TURNING] = HARM if stale else true[TURNING]
        ease, person = rng.normal(0, DIFFICULTY), int(rng.integers(PEOPLE))
        applying = np.argsort(leaning * ease + rng.normal(size=12))[-ELIGIBLE:].tolist()
        relevance = typical + rng.uniform(-0.1, 0.1, 12)
        cards = [card(x, world.effects.get(x), chances[x]) for x in applying if x not in world.paused]
        held = {"lessons": cards, "budgets": {"written": 1000}, "holdout": 0}
        related = {x: (relevance[x], "") for x in applying}
        due = select(held, Situation("prompt"), room=2 * MOST_SERVED, session=f"{seed} {n}", related=related)
        served = [each.card["id"] for each in due if not each.passed_over]
        logged = [each.card["id"] for each in due if each.passed_over in (None, WITHHELD)]
        odds = ease + true[served].sum()
        world.gain += chance(odds) - chance(ease)
        world.oracle_gain += chance(ease + np.sort(true[applying])[-MOST_SERVED:].clip(0).sum()) - chance(ease)
        world.served.append(served)
        world.eligible.append(applying)
        for x in logged:
            chances[x] += 1
            without = odds - true[x] * (x in served)
            world.truth.setdefault(x, []).append(chance(without + true[x]) - chance(without))
        failed = set()
        for x in served if checks else ():
            fails = rng.random() < (FAILS_WHEN_STALE if stale and x == TURNING else FAILS_WHEN_SOUND)
            tries[x].append((person, fails))
            failed |= {x} if fails else set()
        world.paused |= {x for x in failed if is_stale(tries[x], shared=True)}
        if measured and rng.random() < RATED:
            good = (rng.random() < (0.5 if shuffled else chance(odds))) != (rng.random() < MISRATED)
            rated.append(Rated(person, "task", 1 if good else -1, set(served), set(logged)).without_recoveries(failed))
            world.effects = estimate(rated, shared=True)
            world.paused |= {x for x, effect in world.effects.items() if effect.verdict == "harms"}
    return world


def share_of_oracle(worlds):
    return sum(world.gain for world in worlds) / sum(world.oracle_gain for world in worlds)


def dropped(worlds):
    last = SESSIONS - WINDOW
    return statistics.mean(x in w.paused or w.serving_rate({x}, last) < 0.1 for w in worlds for x in HELPFUL)


def coverage(worlds):
    """Of the lessons whose effect stays the same. The truth is the effect on success, not on the noisy rating."""
    pairs = [(e.interval, np.mean(w.truth[x])) for w in worlds for x, e in w.effects.items() if x != TURNING]
    return statistics.mean(bool(low <= truth <= high) for (low, high), truth in pairs)


def called_helpful(worlds):
    return statistics.mean(effect.verdict == "helps" for world in worlds for effect in world.effects.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--worlds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()

    def worlds(**kind):
        return [simulate(arguments.seed + n, **kind) for n in range(arguments.worlds)]

    print(f"{'':44}{'ratings':>9}{'+ traces':>10}   target; the prototype's regression, counters and similarity")
    both = worlds(), worlds(checks=True)
    rows = [
        ("share of the oracle's gain", share_of_oracle, ".1%", ">= 47%, 60%; 50% (63%), 39%, -4%"),
        (
            "sessions to withdraw harm (median)",
            lambda ws: median_wait(ws, {9, 10}, 0),
            ".0f",
            "<= 300; 240, 130, never",
        ),
        ("... a lesson that turned harmful", lambda ws: median_wait(ws, {TURNING}, SESSIONS // 2), ".0f", ""),
        ("helpful lessons dropped", dropped, ".1%", "<= 10%; 8%, 29%, 0%"),
        ("90% intervals that cover the truth", coverage, ".1%", ">= 88%; 94%, 34%, 29%"),
    ]
    for name, measure, form, target in rows:
        print(f"{name:44}{measure(both[0]):>9{form}}{measure(both[1]):>10{form}}   {target}")
    print(
        f"{'control, no effects: called helpful':44}{called_helpful(worlds(no_effects=True)):>9.1%}{'':13}<= 5%; 0.8%"
    )
    print(f"{'control, random ratings: share of the gain':44}{share_of_oracle(worlds(shuffled=True)):>9.1%}")
    print(f"{'control, relevance alone: share of the gain':44}{share_of_oracle(worlds(measured=False)):>9.1%}")


def median_wait(worlds, lessons, since):
    return statistics.median(world.withdrawn_after({x}, since) for world in worlds for x in lessons)


if __name__ == "__main__":
    main()
