"""From logs in files to training samples."""

from gpverify.data.samples import Samples, read_samples

__all__ = ["Samples", "read_samples"]
