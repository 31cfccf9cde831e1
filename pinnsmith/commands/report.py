"""pinnsmith report, which is `python -m study.report`."""

from study.report.command import report

__all__ = ["report"]
