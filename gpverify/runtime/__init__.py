"""What claims assume at run time: control laws and their guards. They need no solver."""

from gpverify.runtime.motion_law import MotionLaw

__all__ = ["MotionLaw"]
