"""What claims assume at run time: control laws and their guards. They need no solver."""

from gpverify.runtime.feedback_law import FeedbackLaw
from gpverify.runtime.motion_law import MotionLaw
from gpverify.runtime.tracking_law import TrackingLaw

__all__ = ["FeedbackLaw", "MotionLaw", "TrackingLaw"]
