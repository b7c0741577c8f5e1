from ..report.conftest import penguins, report

__all__ = ["penguins", "report"]
