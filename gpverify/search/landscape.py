"""Samples of the motion around an equilibrium, on which candidates are fitted and judged."""

import numpy as np
from scipy.spatial import KDTree

from gpverify.arithmetic import Boxes
from gpverify.arrays import Array, Indices, Mask
from gpverify.claims.support import Cells
from gpverify.lyapunov import AnyLyapunov, LyapunovFunction, Quadratic
from gpverify.search.basin import Flow
from gpverify.search.equilibria import linearisation
from gpverify.search.estimates import Estimator, shells
from gpverify.search.grids import cell_centres, cell_of, component, grown
from gpverify.search.levels import MARGIN, Gap
from gpverify.search.linear import linear_rate
from gpverify.search.task import Candidate, Task
from gpverify.systems import SystemEnclosure

_CELLS = {1: 2000, 2: 150, 3: 32}  # on each axis; above three states the samples are random
_RANDOM_SAMPLES, _FACE_SHARE, _STD_SAMPLES, _EDGE_SAMPLES = 40_000, 0.4, 2000, 12
_ASCENT_STEPS = 12


class Landscape:
    """States in the region of the quadratic `start` are taken to converge.

    The first `volume_samples` points fill the box evenly, as a grid's cell centres up to three
    states. The others lie on the box's faces, near the equilibrium, or where a proof has failed.
    """

    def __init__(self, task: Task, dynamics: SystemEnclosure, start: Candidate) -> None:
        assert isinstance(start.lyapunov, Quadratic)
        home, gap = start.lyapunov, start.gap
        self.task, self.home, self.home_gap = task, home, gap
        system, count = task.system, task.system.dimension
        self.jacobian = jacobian = linearisation(dynamics, task.equilibrium.centres)[0]
        self.rate = max(linear_rate(system, jacobian, home.P), 1e-12)
        self.pace = float(abs(np.linalg.eigvals(jacobian)).max())
        self._home_level = gap.outer
        while (
            self._home_level > gap.inner
            and not task.constraints.allow(
                shells(home, self._home_level * np.linspace(0.01, 1, 20), 64).reshape(-1, count)
            ).all()
        ):
            self._home_level /= 2
        self._random = np.random.default_rng(0)
        self.box, self.flow = system.domain, Flow(task, system.domain)
        scouts = self._uniform(1500)
        reached = np.vstack(
            [
                scouts[self._converging(scouts)],
                home.extent(gap.outer).low,
                home.extent(gap.outer).high,
            ]
        )
        self.box = Boxes(reached, reached).hull().scaled(1.2).intersection(system.domain)
        if (self.box.radii < 0.5 * system.domain.radii).any():
            self.flow = Flow(task, self.box)

        self._shape = (_CELLS[count],) * count if count in _CELLS else None
        filling = (
            self._uniform(_RANDOM_SAMPLES)
            if self._shape is None
            else cell_centres(self.box, self._shape[0])
        )
        self.volume_samples = len(filling)
        faces = self._on_faces(int(_FACE_SHARE * len(filling)) if count > 2 else 600)
        near = shells(home, gap.outer * np.geomspace(1e-8, 1, 40), 8 * 2 ** min(count, 4)).reshape(
            -1, count
        )
        self.points = np.vstack([filling, faces, near])
        self.on_face = np.repeat([False, True, False], [len(filling), len(faces), len(near)])
        self.in_basin = self._converging(self.points) & ~self.on_face
        self.motions, self.widths = system.motion(self.points), self._widths(self.points)
        self.is_barred = self.on_face | ~task.constraints.allow(self.points)
        if count <= 2:  # a close fit is decided at the basin's edge, between the cells' centres
            edge = filling[self.near_the_edge()[: len(filling)]]
            self.add(self._jittered(np.repeat(edge, _EDGE_SAMPLES, 0), 0.5))

    @property
    def basin_volume(self) -> float:
        return self.volume(self.in_basin)

    def volume(self, inside: Mask) -> float:
        return float(np.prod(2 * self.box.radii) * inside[: self.volume_samples].mean())

    def add(self, points: Array) -> None:
        """Take in points at which a proof has failed."""
        points = points[self.box.contains(points)]
        if not len(points):
            return
        if self.widths is not None and (widths := self._widths(points)) is not None:
            self.widths = np.vstack([self.widths, widths])
        self.motions = np.vstack([self.motions, self.task.system.motion(points)])
        self.in_basin = np.r_[self.in_basin, self._converging(points)]
        self.is_barred = np.r_[self.is_barred, ~self.task.constraints.allow(points)]
        self.points, self.on_face = (
            np.vstack([self.points, points]),
            np.r_[self.on_face, np.zeros(len(points), bool)],
        )

    def beside(self, inside: Mask) -> Mask:
        """The other points through which a sublevel set could leave the given ones."""
        if self._shape is None or len(self._shape) > 2:
            return ~inside
        return self._looked_up(grown(self._connected(inside), 2)) & ~inside

    def near_the_edge(self) -> Mask:
        """The points within a cell of the basin's edge. None are known without a grid."""
        if self._shape is None:
            return np.zeros(len(self.points), dtype=bool)
        grid = self._connected(self.in_basin)
        return self._looked_up(grown(grid, 1) & grown(~grid, 1))

    def hidden_rises(self, lyapunov: LyapunovFunction, seeds: Indices, level: float) -> Array:
        """Points below the level where V rises, by random ascent from the given samples."""
        estimator, points = Estimator(self.task.system, lyapunov), self.points[seeds]
        widths = None if self.widths is None else self.widths[seeds]
        worst = estimator.change_for(points, self.motions[seeds], widths) / self.home(points)
        for reach in np.geomspace(1, 0.1, _ASCENT_STEPS):
            trials = self._jittered(points, reach).clip(self.box.low, self.box.high)
            changes = estimator.change_for(trials, self.task.system.motion(trials), widths)
            rates = changes / self.home(trials)
            is_worse = (rates > worst) & (lyapunov(trials) < level)
            points[is_worse], worst[is_worse] = trials[is_worse], rates[is_worse]
        return np.asarray(points[worst > 0])

    def changes(self, lyapunov: LyapunovFunction) -> Array:
        return Estimator(self.task.system, lyapunov).change_for(
            self.points, self.motions, self.widths
        )

    def judged(self, lyapunov: AnyLyapunov) -> tuple[Candidate, Mask] | None:
        """The highest level at which the samples show no fault, and the samples in that region."""
        values = np.nan_to_num(lyapunov(self.points), nan=np.inf)
        rises = ~(self.changes(lyapunov) < 0)
        is_central = self.home(self.points) < np.sqrt(self.home_gap.inner * self.home_gap.outer)
        floor = max(
            float(lyapunov(lyapunov.minimum)[0]), float(values[is_central].min(initial=np.inf)), 0
        )
        inner = MARGIN * float(values[rises & is_central].max(initial=floor))
        faulty = (rises & (values > inner)) | self.is_barred
        levels = np.unique(values[faulty & np.isfinite(values)])
        low, high = 0, len(levels)  # the fault-free levels are a prefix
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (
                (low, middle)
                if (self._around_centre(values < levels[middle]) & faulty).any()
                else (middle, high)
            )
        if not len(levels) or not 0 < inner < levels[low] / MARGIN:
            return None
        inside, cells = self._around_centre(values < levels[low]), None
        if self._shape is not None:
            cells = Cells.of(grown(self._connected(inside), 2))
        gap = Gap(inner, float(levels[low]) / MARGIN)
        volume = self.volume(inside & (values < gap.outer))  # far less, where V is nearly flat
        return Candidate(lyapunov, self.box, cells, gap, volume), inside

    def _around_centre(self, below: Mask) -> Mask:
        return (
            below
            if self._shape is None
            else below & self._looked_up(grown(self._connected(below), 1))
        )

    def _connected(self, marked: Mask) -> Mask:
        """The grid of the marked cells that connect to the equilibrium's."""
        grid = marked[: self.volume_samples].reshape(self._shape or ())
        return component(grid, cell_of(self.box, len(grid), self.home.minimum[None]))

    def _looked_up(self, grid: Mask) -> Mask:
        return np.asarray(grid[cell_of(self.box, len(grid), self.points)])

    def _uniform(self, count: int) -> Array:
        return self._random.uniform(self.box.low, self.box.high, (count, self.box.dimension))

    def _jittered(self, points: Array, reach: float) -> Array:
        """Moved by up to `reach` times the samples' spacing."""
        spacing = 2 * self.box.radii / self.volume_samples ** (1 / self.box.dimension)
        return np.asarray(points + self._random.uniform(-reach, reach, points.shape) * spacing)

    def _on_faces(self, count: int) -> Array:
        points, rows = self._uniform(count), np.arange(count)
        axes = rows // 2 % self.box.dimension
        points[rows, axes] = np.where(rows % 2, self.box.low[0, axes], self.box.high[0, axes])
        return points

    def _converging(self, points: Array) -> Mask:
        return self.flow.converging(points, self.home, self._home_level, self.pace)

    def _widths(self, points: Array) -> Array | None:
        """A standard deviation is costly and smooth, so each point takes a nearby one's."""
        system, band = self.task.system, self.task.band
        if band is None:
            return None
        known = points[self._random.permutation(len(points))[:_STD_SAMPLES]]
        nearest = KDTree(known / self.box.radii).query(points / self.box.radii)[1]
        return system.width(band, system.std(known))[nearest]
