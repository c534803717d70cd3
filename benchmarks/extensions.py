"""The five readings of a model, and the five further methods."""

from benchmarks import harness
from benchmarks.extension_parts import imitation, prediction
from benchmarks.motion_parts.recordings import lasa

SOME_OF_LASA = ["Angle", "CShape", "GShape", "NShape", "Sine", "Sshape", "WShape", "Worm"]


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    size, motions = 1 if options.quick else 5, imitation.curves()
    if options.quick:
        motions.pop("corner")
    else:
        motions |= {name: paths for name, paths in lasa().items() if name in SOME_OF_LASA}
    results = prediction.moments(200_000 * size) | prediction.tubes(3000 * size)
    results |= imitation.roles() | imitation.stiffness() | prediction.scenarios(size)
    results |= imitation.tracking(motions) | imitation.coefficients(200 * size)
    harness.show(results, options.json)


if __name__ == "__main__":
    main()
