"""Reading trained models. An import is the function that the user's model computes, or an error."""

from gpverify.importers.dispatch import import_model

__all__ = ["import_model"]
