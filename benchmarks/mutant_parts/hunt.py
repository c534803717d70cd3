"""A pytest plugin that runs, for each mutant, the quickest tests that reach its function."""

import hashlib
import itertools
import multiprocessing
import resource
import sys
import time
from collections import Counter, defaultdict
from functools import cache

import coverage
from _pytest.runner import runtestprotocol

from benchmarks.mutant_parts import edits, records

_SLOWEST_TEST = 3.0  # seconds
_MIDPOINT_RULE = "tests/arithmetic/test_midpoints.py::test_only_hints_read_midpoints"
_MEMORY = 12 * 2**30


class Hunt:
    """`killers` gets the test that fails for each mutant, or None."""

    def __init__(self, mutants, seconds):
        self.mutants, self.seconds, self.killers = mutants, seconds, {}

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise RuntimeError("the tests cannot be collected")
        self.items = {item.nodeid: item for item in session.items}
        self.reaching, self.costs, self.passes = defaultdict(list), {}, {}
        edits.prepare()
        for name, items in itertools.groupby(session.items, lambda item: item.location[0]):
            for test, (seconds, functions) in _survey(name, list(items)).items():
                if test in self.items and seconds < _SLOWEST_TEST:
                    self.costs[test] = seconds
                    for function in functions:
                        self.reaching[function].append(test)
        for path, mutants in itertools.groupby(self.mutants, lambda m: m.function.split(":")[0]):
            known = records.remembered("killers", path)
            for mutant in mutants:
                killer = self._killer(mutant, self._likely_tests(mutant, known))
                self.killers[mutant] = known[mutant.name] = killer
                records.remember("killers", path, known)
                if killer is None:
                    print(
                        f"survives, line {mutant.line}: {mutant.name}", file=sys.stderr, flush=True
                    )
        return True

    def _likely_tests(self, mutant, known):
        """Earlier killers come first. Then cheap tests, of the same folder, and of many kinds."""
        if mutant.kind == "midpoint" and _MIDPOINT_RULE in self.items:
            return [_MIDPOINT_RULE]
        folder, seen, ranks = mutant.function.split("/")[0], Counter(), {}
        for test in self.reaching[mutant.function]:
            seen[family := test.split("[")[0]] += 1
            distance = 1 if test.startswith(f"tests/{folder}/") else 6
            ranks[test] = (self.costs[test] + 0.005) * seen[family] * distance
        nearby = Counter(test for name, test in known.items() if name.startswith(mutant.function))
        first = [known.get(mutant.name), *(test for test, _ in nearby.most_common(4))]
        return [t for t in dict.fromkeys(first + sorted(ranks, key=ranks.get)) if t in self.items]

    def _killer(self, mutant, tests):
        """A test only counts if it passes by itself without the mutant."""
        while (killer := self._first_failure(mutant, tests)) is not None:
            if killer not in self.passes:
                self.passes[killer] = self._first_failure(None, [killer]) is None
            if self.passes[killer]:
                return killer
            tests = tests[tests.index(killer) + 1 :]
        return None

    def _first_failure(self, mutant, tests):
        """A test that exhausts the memory or hangs has failed too."""
        running = multiprocessing.RawValue("i", -1)

        def run():
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
            resource.setrlimit(resource.RLIMIT_CPU, (int(self.seconds + 10 * _SLOWEST_TEST),) * 2)
            if mutant:
                mutant.apply()
            deadline = time.process_time() + self.seconds
            for running.value, (test, following) in enumerate(itertools.pairwise([*tests, None])):
                if time.process_time() > deadline:
                    break
                if not _passes(self.items[test], self.items.get(following)):
                    sys.exit(1)

        if not _in_child(run):
            return None
        if running.value < 0:
            raise RuntimeError(f"cannot apply {mutant.name}")
        return tests[running.value]


def _passes(item, following):
    return not any(report.failed for report in runtestprotocol(item, False, following))


def _in_child(function):
    """Its exit code."""
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join()
    return child.exitcode


def _survey(name, items):
    """For each test of a file that passes: its seconds, and the functions that it reaches."""
    digest = hashlib.sha256(items[0].path.read_bytes()).hexdigest()

    def run():
        tracer = coverage.Coverage(
            data_file=None, include=[f"{edits.PACKAGE}/**/*.py"], config_file=False
        )
        found = {}
        tracer.start()
        for item, following in itertools.pairwise([*items, None]):
            tracer.switch_context(item.nodeid)
            began = time.process_time()
            if _passes(item, following):
                found[item.nodeid] = time.process_time() - began, set()
        tracer.stop()
        for path in (data := tracer.get_data()).measured_files():
            owners = _owners(path.removeprefix(f"{edits.PACKAGE}/"))
            for line, tests in data.contexts_by_lineno(path).items():
                for test in found.keys() & tests if line in owners else ():
                    found[test][1].add(owners[line])
        tests = {test: (seconds, sorted(reached)) for test, (seconds, reached) in found.items()}
        records.remember("survey", name, {digest: tests})

    if digest not in records.remembered("survey", name):
        _in_child(run)
    return records.remembered("survey", name)[digest]


@cache
def _owners(path):
    return {
        line: f"{path}:{name}"
        for name, definition in edits.definitions(path)
        for line in range(definition.body[0].lineno, definition.end_lineno + 1)
    }
