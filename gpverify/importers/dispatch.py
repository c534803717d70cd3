"""Choosing the importer for a model. No library is imported unless its model is given."""

from msgspec.structs import replace

from gpverify.errors import UnsupportedModelError
from gpverify.gp import GP, Origin


def import_model(trained: object, *, tuned_on_data: bool | None = None) -> GP:
    """Convert a GPyTorch, BoTorch or scikit-learn model, or a list with one for each output.

    The result is the exact float64 posterior for the model's data and hyperparameters. It is
    compared with the library's own predictions, and `origin.import_gap` records the difference.
    `trained` is left as it was.

    `tuned_on_data` says whether the model's own rows chose its kernel, mean or scaling. By
    default it is True for a model that shows signs of training, and otherwise not recorded.
    """
    gp = _converted(trained)
    if tuned_on_data is None:
        return gp
    return GP.from_outputs(gp.outputs, replace(gp.origin, tuned_on_data=bool(tuned_on_data)))


def _converted(trained: object) -> GP:
    if isinstance(trained, GP):
        return trained
    if isinstance(trained, list | tuple) and trained:
        return _joined([_converted(each) for each in trained])
    libraries = {kind.__module__.partition(".")[0] for kind in type(trained).__mro__}
    if libraries & {"gpytorch", "botorch"}:
        from gpverify.importers import torch_models

        parts = torch_models.members(trained)
        return _converted(parts) if parts else torch_models.convert(trained)
    if "sklearn" in libraries:
        from gpverify.importers import sklearn_models

        return sklearn_models.convert(trained)
    raise UnsupportedModelError(
        f"cannot import a {type(trained).__name__}: pass the live GPyTorch, BoTorch or "
        "scikit-learn model. A state_dict lacks the data and the kernel's type"
    )


def _joined(models: list[GP]) -> GP:
    origins = [model.origin for model in models]
    tunings = {origin.tuned_on_data for origin in origins}
    logs = {origin.log for origin in origins}
    gaps = [m.origin.import_gap or (0.0,) * len(m.outputs) for m in models]
    origin = Origin(
        ", ".join(dict.fromkeys(origin.source for origin in origins)),
        True if True in tunings else None if None in tunings else False,
        sum(gaps, ()) if any(origin.import_gap for origin in origins) else None,
        "resampled" if "resampled" in logs else "raw" if "raw" in logs else None,
        max(origin.held_out_rows for origin in origins),
    )
    return GP.from_outputs([output for model in models for output in model.outputs], origin)
