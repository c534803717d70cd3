"""Tracking controllers that learn online: the thesis's scenarios, random plants, and real time."""

from benchmarks import harness
from benchmarks.tracking_parts import plants, real_time, scenarios


def main():
    options = harness.parser(__doc__).parse_args()
    quick = options.quick
    results = {
        "scenario_1": scenarios.first(refit_every=10 if quick else 1),
        "scenario_2": scenarios.second(quick),
        "scenario_3": scenarios.third(range(1 if quick else 10)),
    }
    results |= plants.campaign(6 if quick else 210)
    results |= real_time.timings(1000 if quick else 20_000)
    results |= real_time.drift(2000 if quick else 100_000, real_time.ROWS)
    harness.show(results, options.json)


if __name__ == "__main__":
    main()
